#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>

#include "tests/store/test_store.h"

namespace freshet {

// Checks a property that is too slow for RapidCheck's usual number of cases.
template <typename Property>
void CheckProperty(const Property& property, int cases) {
  rc::detail::TestParams parameters = rc::detail::configuration().testParams;
  parameters.maxSuccess = std::max(1, cases / kStride);
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

}  // namespace freshet

// The results of `fit` and `curve`: as text, as JSON and as SVG.
#pragma once

#include <string>

#include "core/fit/dataset.h"
#include "core/fit/studies.h"

namespace freshet::cli {

struct FitReport {
  const fit::Problem& problem;
  const fit::Dataset& data;
  const fit::Fit& fit;
  double read_seconds, seconds;
};
std::string FitText(const FitReport& report);
std::string FitJson(const FitReport& report);

std::string ComparisonText(const fit::Problem& problem, std::span<const fit::Trace> traces);
std::string ComparisonJson(const fit::Problem& problem, std::span<const fit::Trace> traces);
std::string ComparisonPlot(std::span<const fit::Trace> traces);

std::string CurveText(const fit::LearningCurve& curve);
std::string CurveJson(const fit::LearningCurve& curve);
std::string CurvePlot(const fit::LearningCurve& curve);

}  // namespace freshet::cli

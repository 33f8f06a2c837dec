// Numbers as text. The page is in English, so they are too.

/** @param {Intl.NumberFormatOptions} options */
function formatter(options) {
  const format = new Intl.NumberFormat('en', options);
  return (/** @type {number|string} */ value) => format.format(Number(value)).replace('-', '−');
}

export const count = formatter({});
export const compact = formatter({notation: 'compact', maximumSignificantDigits: 4});
export const amount = formatter({maximumSignificantDigits: 4});
export const loss = formatter({minimumSignificantDigits: 3, maximumSignificantDigits: 3});
export const rough = formatter({maximumSignificantDigits: 2});
export const ratio = formatter({minimumFractionDigits: 2, maximumFractionDigits: 2});
export const percent = formatter({style: 'percent', maximumSignificantDigits: 3});
const tenths = formatter({style: 'percent', minimumFractionDigits: 1});
export const signed =
  formatter({signDisplay: 'exceptZero', minimumFractionDigits: 2, maximumFractionDigits: 2});

/**
 * @param {number|string} number
 * @param {string} noun
 */
export const counted = (number, noun) =>
  `${count(number)} ${noun}${Number(number) === 1 ? '' : 's'}`;

/** @param {string} size */
export function bytes(size) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.floor(Math.log2(Math.max(Number(size), 1)) / 10);
  return `${rough(Number(size) / 1024 ** power)} ${units[power]}`;
}

/**
 * The figures that the API gives as 0 when there are none, which here are a dash.
 * @param {WindowFigures} figures
 */
export function readings({rolling_log_loss, baseline_log_loss, positive_rate, auc, calibration}) {
  const gain = 1 - rolling_log_loss / baseline_log_loss;
  return {
    gain: baseline_log_loss > 0 ? tenths(gain) : '–',
    auc: positive_rate > 0 && positive_rate < 1 ? ratio(auc) : '–',
    calibration: positive_rate > 0 ? ratio(calibration) : '–',
  };
}

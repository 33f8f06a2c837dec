// For `tsc`: the parts of the API's JSON that the page reads. 64-bit counts are strings.

/** Chart.js, whose package has no types. */
declare const Chart: any;

interface Replica {
  learner: string;
  learns_here: boolean;
  lag_seconds: number;
}

interface Model {
  name: string;
  /** Absent if the model's files are damaged. */
  config?: {
    rule: string,
    price_feature?: string,
    segment_feature?: string,
    shadow_of?: string,
    keep_names?: boolean, text: string[], context: string[],
  };
  version: string;
  features: string;
  memory_bytes: string;
  problem: string;
  replica?: Replica;
  decisions?: DecisionCounts;
  feature_kinds: string[];
}

type DecisionCounts = Record<string, string>&{silences_paused: boolean};

interface WindowFigures {
  window_events: number;
  rolling_log_loss: number;
  baseline_log_loss: number;
  log_loss_standard_error: number;
  calibration: number;
  positive_rate: number;
  auc: number;
  reliability: {predicted: number, observed: number}[];
}

interface HistoryPoint {
  events: string;
  log_loss: number;
  baseline_log_loss: number;
}

interface Convergence extends WindowFigures {
  events: string;
  state: string;
  advice: string;
  history: HistoryPoint[];
  curve: HistoryPoint[];
  curve_window: number;
  segments: (WindowFigures&{value: string, other: boolean})[];
}

/** A Share or an Influence. */
interface Effect {
  feature: string;
  value: string;
  log_odds: number;
  unknown?: boolean;
}

interface Influence extends Effect {
  frequency: number;
  mean?: number;
}

interface Explanation {
  probability: number;
  probability_low?: number;
  probability_high?: number;
  base_log_odds: number;
  shares: Effect[];
}

interface CurvePoint {
  price: number;
  probability: number;
  probability_low: number;
  probability_high: number;
  expected_profit: number;
}

interface Quote {
  price: number;
  probability: number;
  expected_profit: number;
  curve: CurvePoint[];
}

interface Comparison {
  shadow: string;
  source: string;
  events: string;
  shadow_log_loss: number;
  source_log_loss: number;
  difference: number;
  difference_low: number;
  difference_high: number;
  verdict: string;
  advice: string;
}

/** Each call that the page may make, and its response. */
interface Responses {
  CompareShadow: Comparison;
  Explain: Explanation;
  GetConvergence: Convergence;
  GetModel: Model;
  ListFeatures: {features: Influence[]};
  ListModels: {models: Model[], next_page_token: string};
  Quote: Quote;
}

/** One event, as in ExplainRequest. */
interface TrialEvent {
  features: Record<string, unknown>;
  sparse: Record<string, number>;
  context?: Record<string, unknown>;
  query?: string;
}

// What page_data.cpp sends.

type Child = Node | string | number | false | null | undefined | Child[];

interface Reasoned {
  count: number;
  reason: string;
  code?: string;
  examples: string[];
}

interface Group {
  id: string;
  ready: number;
  target: number;
  planned: number;
  min: number;
  max: number;
  hourlyCost: number | null;
  hourlyPrice: number;
  priceIsEstimate: boolean;
  cannotGrow: string;
  cannotShrink: string;
  notes: string[];
}

interface Box {
  name: string;
  group: string;
  full: number;
  pods: number;
  state: "needed" | "unneeded" | "leaving" | "unready";
}

interface Workload {
  name: string;
  state: "unserved" | "served" | "skipped";
  reason: string;
  count: number;
  pods: string[];
  groups: { id: string; reason: string }[];
}

interface Cluster {
  time: string;
  source: string;
  isLive: boolean;
  trouble: string;
  daemon: { state: string; alive: boolean; leader: string; release: string; warning: string };
  problems: { what: string; advice: string }[];
  pauses: { summary: string }[];
  groups: Group[];
  nodes: number;
  hourlyCost: number;
  priceIsEstimate: boolean;
  pendingPods: Reasoned[];
  stayingNodes: Reasoned[];
  boxes: Box[];
  workloads: Workload[];
}

interface Entry {
  time: string;
  kind: string;
  summary: string;
  group?: string;
  node?: string;
  cause?: string;
  pods?: string[];
  podCount?: number;
  passedOver?: { group: string; reason: string }[];
  hourlyCost?: number;
  hourlySaving?: number;
  priceIsEstimate?: boolean;
  result?: { outcome: string; summary: string };
}

interface Sample {
  time: string;
  nodes: number;
  pendingPods: number;
  hourlyCost: number;
}

interface Past {
  since: string;
  isLoading: boolean;
  entries: Entry[];
  earlier: number;
  samples: Sample[];
  warnings: string[];
  totals: {
    nodesOrdered: number;
    nodesRemoved: number;
    podsMoved: number;
    failures: number;
    hourlyCostSaved: number;
    medianSecondsToRun: number | null;
    priceIsEstimate: boolean;
  };
}

interface NodeAnswer {
  verdict: "stays" | "goes" | "gone" | "unknown";
  reason?: string;
  podsToMove?: number;
  group?: string;
  machine?: string;
  hourlyPrice?: number;
  priceIsEstimate?: boolean;
  heldBy?: string[];
  surges?: string[];
  pods?: { name: string; owner: string; requests: string }[];
  resources?: { name: string; used: string; total: string; percent: number }[];
  history?: Entry[];
}

interface FoundPods {
  count: number;
  pods: { name: string; node: string }[];
}

/** What a view is given. It fetches whatever else it needs. */
interface Context {
  cluster: Cluster;
  name: string;
  query: URLSearchParams;
  get<T>(path: string, query: Record<string, string>): Promise<T>;
}

interface View {
  title: string;
  content: Child;
}

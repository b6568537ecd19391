"""What `/metrics` says about turns. No label holds a person, a channel or any text."""

from prometheus_client import Counter, Gauge, Histogram

INPUTS = Counter("sayso_inputs", "Messages by what became of them", ["verdict"])
TRIGGERS = Counter("sayso_triggers", "Webhook calls and matches, by what became of them", ["verdict"])
TURNS = Counter("sayso_turns", "Finished turns", ["platform", "status"])
RUNNING = Gauge("sayso_running_turns", "Turns that this process is running")
FIRST_TEXT = Histogram(
    "sayso_first_text_seconds",
    "From accepting an input to the first text in chat",
    buckets=(0.25, 0.5, 1, 2, 4, 8, 16, 32, 64),
)
FALLBACKS = Counter(
    "sayso_reply_fallbacks", "Times that a reply took a second-best way", ["platform", "reason"]
)
MODEL_FAILURES = Counter("sayso_model_failures", "Responses that did not finish", ["kind"])
TOKENS = Counter("sayso_tokens", "Tokens; cached and cache_write are parts of input", ["kind"])
COST = Counter("sayso_cost_dollars", "Cost, from the prices in the config", ["profile"])
CACHE_MISSES = Counter("sayso_cache_misses", "Prompt cache misses, by the provider's reason", ["reason"])
DROPPED_REASONING = Counter("sayso_dropped_reasoning_items", "Reasoning items that the provider dropped")
NEW_CHAINS = Counter("sayso_new_chains", "Chains that replaced a thread's earlier one", ["reason"])
APPROVALS = Counter("sayso_approvals", "Approvals that reached a state", ["state"])

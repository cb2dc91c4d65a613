"""What a result measures: of an output, a model, its segments, and a language model."""

import enum
from dataclasses import dataclass, field
from pathlib import PurePath

# Under this, in dB, quantizing has ruined a model: the noise is a third as large as the output.
RUINED_SQNR = 10.0


@dataclass
class OutputStats:
    """`budget_used` is the largest error as a share of its budget: more than 1 is a mismatch.

    A wrong output has the `budget` of its worst element.
    """

    error_max: float | None = None
    error_mae: float | None = None
    snr: float | None = None
    budget_used: float | None = None
    weak: bool = False
    quantization_snr: float | None = None
    budget: float | None = None


class Figure(enum.StrEnum):
    """A cost that is the same in every run."""

    BYTES = "bytes"
    PLANNED_MEMORY = "planned_memory"
    PARTITIONS = "partitions"
    ARITHMETIC_INSIDE = "arithmetic_inside"
    ARITHMETIC_OUTSIDE = "arithmetic_outside"


@dataclass(frozen=True)
class Share:
    """An operator's part of a figure. Its `name`, as in `head.0:linear`, outlasts a line number."""

    name: str
    amount: int
    source: str = field(default="", compare=False)

    def __str__(self) -> str:
        module, _, operator = self.name.rpartition(":")
        place = f"{operator} in {module}" if module else operator
        return f"{place} ({self.source})" if self.source else place


@dataclass
class ModelStats:
    """Of a whole model, or of a user's own.

    Attributes:
        sqnr: The program against the float model: the worst of any output of any given call.
        cosine, top1_agreement: Likewise, of its first output over all those calls.
        error_max, reference_sqnr: The worst of any output of any call, against the reference.
        quantization_sqnr: What `min_sqnr` is held to. It is `sqnr`, but the quantized graph
            stands in for a program that was not run, or was wrong.
        delegated_share: Of its operators, by their count.
        latency, latency_low, latency_high: In seconds, the median and the quartiles of
            `timed_calls`.
        data_bytes: Of its `.ptd` files.
        undelegated_arithmetic: By operator.
        by_method: Of several, each one's figures, under keys such as `planned_memory@decode`.
        costliest: For each figure, the operators that have most of it.
        metric_mean, metric_worst: Of the user's own measure, over the given calls.
        top1_changed: Those of the calls in which the highest score is another's.
        missed_limits: Which of `min_metric` and `min_top1` it fails.
    """

    delegated_share: float | None = None
    latency: float | None = None
    peak_memory_bytes: int | None = None
    sqnr: float | None = None
    cosine: float | None = None
    top1_agreement: float | None = None
    error_max: float | None = None
    reference_sqnr: float | None = None
    quantization_sqnr: float | None = None
    latency_low: float | None = None
    latency_high: float | None = None
    timed_calls: int = 0
    load_time: float | None = None
    planned_memory_bytes: int | None = None
    data_bytes: int = 0
    arithmetic_inside: int | None = None
    arithmetic_outside: int | None = None
    undelegated_arithmetic: dict[str, int] = field(default_factory=dict)
    by_method: dict[str, int] = field(default_factory=dict)
    costliest: dict[str, list[Share]] = field(default_factory=dict)
    metric_mean: float | None = None
    metric_worst: float | None = None
    metric_worst_input: str = ""
    top1_changed: list[str] = field(default_factory=list)
    missed_limits: list[str] = field(default_factory=list)

    @property
    def arithmetic(self) -> int:
        return (self.arithmetic_inside or 0) + (self.arithmetic_outside or 0)

    @property
    def delegated_work(self) -> float | None:
        """The share of its arithmetic that a backend took. With none, that of its operators."""
        if not self.arithmetic:
            return self.delegated_share
        return (self.arithmetic_inside or 0) / self.arithmetic

    @property
    def ruined(self) -> bool:
        return self.quantization_sqnr is not None and self.quantization_sqnr < RUINED_SQNR


class Agreement(enum.StrEnum):
    """Of the uncut program with its segments, when those are run one after another."""

    EXACT = "exact"
    CLOSE = "close"
    UNEXPLAINED = "unexplained"


@dataclass(frozen=True)
class Segment:
    """A stretch of a network. A wrong one has an `input_set` and a `detail`."""

    operators: list[str]
    modules: list[str]
    sources: list[str]
    input_set: str = ""
    detail: str = ""
    only_fused: bool = False

    def __str__(self) -> str:
        if not self.operators:
            return "the uncut program"
        modules = f" in {', '.join(self.modules)}" if self.modules else ""
        lines = dict.fromkeys(PurePath(source).name for source in self.sources)
        sources = f" ({', '.join(lines)})" if lines else ""
        return f"segment {', '.join(self.operators)}{modules}{sources}"


@dataclass
class Segments:
    """What judging a network in segments established. `doubt` is the weak reason, if any."""

    count: int = 0
    budget_used: float | None = None
    agreement: Agreement | None = None
    agreement_snr: float | None = None
    wrong: list[Segment] = field(default_factory=list)
    doubt: str = ""


@dataclass
class Greedy:
    """Of `tokens` after the prompt, the first `same` are `shared`. Then each writes its own."""

    tokens: int
    same: int
    prompt: str
    shared: str
    float_token: str
    token: str


@dataclass
class Written:
    """What an encoder-decoder writes for one input, as the float model and as the program."""

    float_text: str
    text: str


@dataclass
class LanguageStats:
    """A language model's program against the float model. The verdict filled `judged_slots`.

    `recipe` is how a finished program was found to be quantized.
    """

    kl_mean: float
    kl_p99: float
    top1_agreement: float
    perplexity: float
    float_perplexity: float
    perplexity_ratio: float
    kl_by_position: list[float]
    text_tokens: int = 0
    slots: int = 0
    judged_slots: int = 0
    greedy: Greedy | None = None
    recipe: str = ""
    written: list[Written] = field(default_factory=list)
    word_error_rate: float | None = None

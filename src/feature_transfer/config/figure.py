"""Figures: the configurable sweep figure, and the named ones."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from feature_transfer.config.fields import Name, OneOrMore, Settings, Text

Quantity = Literal[
    "total", "bias", "variance", "data_variance", "noise_variance", "semiclassical_bias"
]
Scale = Literal["linear", "log"]


class Panel(Settings):
    """One experiment's place in a figure. A bare name stands for `{experiment: name}`."""

    experiment: Name
    """Whose results to draw."""
    x: str | None = None
    """A setting, or a ratio such as `p/n`. null takes the first swept setting."""
    xscale: Scale = "linear"
    """Of the x axis."""
    ymax: Annotated[float, Field(gt=0)] | None = None
    """Cut the y axis here, for curves that diverge."""
    where: dict[str, Any] = {}
    """Draw only the points with these values of swept settings."""
    title: Text = ""
    """Shown above the panel, as plain text."""


def _named(value: Any) -> Any:
    return value if isinstance(value, dict | Panel) else {"experiment": value}


class Figure(Settings):
    kind: Literal["sweep", "alignment", "upstream", "spectrum", "concentration", "convergence"] = (
        "sweep"
    )
    """Which drawing to make."""
    experiments: Annotated[
        list[Annotated[Panel, BeforeValidator(_named, json_schema_input_type=Panel | str)]],
        Field(min_length=1, max_length=12),
        OneOrMore,
    ]
    """For a sweep figure, one column each."""
    quantities: Annotated[
        list[Annotated[list[Quantity], Field(min_length=1), OneOrMore]],
        Field(min_length=1, max_length=12),
    ] = [["total"], ["bias", "variance"]]
    """For a sweep figure, one row each. A list shares a panel."""
    transpose: bool = False
    """Experiments in rows, and quantities in columns."""
    yscale: Scale = "log"
    """Of the y axes. A log axis turns linear near 0 where a curve reaches it."""
    bars: Literal["error", "spread"] = "error"
    """Bars on the simulated risk: one standard error of the mean, or one standard deviation."""
    caption: Text = ""
    """Shown in the report, as plain text."""

    @model_validator(mode="after")
    def _enough_experiments(self) -> Self:
        wanted = {"upstream": 1, "concentration": 2, "spectrum": 2}.get(self.kind)
        if wanted and len(self.experiments) != wanted:
            raise ValueError(f"experiments: a figure of kind {self.kind} takes exactly {wanted}")
        return self

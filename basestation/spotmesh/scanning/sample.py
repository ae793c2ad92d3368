"""Each model's view of the data: a sum `y` and a weight `w` in every cell (a site in a step)."""

from dataclasses import dataclass, replace

import numpy as np

from spotmesh.errors import InputError
from spotmesh.scanning.checks import amounts, numbers, refuse_any, shaped_like
from spotmesh.scanning.compiled import Floats, Integers, sum_by
from spotmesh.scanning.covariates import design_matrix, fit_linear, fit_log_linear
from spotmesh.scanning.inputs import Inputs
from spotmesh.scanning.likelihood import BERNOULLI, EXPECTATION, GAMMA, NORMAL, POISSON, Likelihood
from spotmesh.scanning.options import COUNT_MODELS, Options

MOST_CASES = 10_000_000_000
_WILD = 4.0
"""Robust standard deviations from the median."""

_EXPOSURES = ("expected", "controls", "population")
"""The first of these that is given is used."""
_TAKES = {
    "poisson": ("population", "expected", "controls", "risk", "covariates"),
    "bernoulli": ("population", "controls"),
    "permutation": (),
    "expectation": ("expected", "risk"),
} | dict.fromkeys(("normal", "lognormal", "gamma"), ("expected", "covariates"))


@dataclass(frozen=True, eq=False)
class Sample:
    model: str
    likelihood: Likelihood
    sites: int
    steps: int
    y: Floats
    w: Floats
    observed: Floats
    """With `expected`, each cell's total in the user's units."""
    expected: Floats
    cell: Integers
    values: Floats | None = None
    """The single measurements, rescaled, that `cell` places and `y` sums. None for counts."""

    def by_site(self, cells: Floats, steps: slice = slice(None)) -> Floats:
        """Each site's total count over these steps, or its mean value (NaN where it has none)."""
        sums: Floats = cells.reshape(-1, self.sites)[steps].sum(axis=0)
        if self.values is None:
            return sums
        values = self.w.reshape(-1, self.sites)[steps].sum(axis=0)
        return sums / np.where(values > 0, values, np.nan)

    def llr(self, gains: Floats) -> Floats:
        """Gains as log likelihood ratios, with the variance or the shape fitted under each hypothesis."""
        if self.values is None:
            return gains
        count = len(self.values)
        if self.model != "gamma":
            return -count / 2 * np.log1p(-np.minimum(2 * gains / count, 1 - 1e-15))
        spread = float(-np.log(self.values).mean())
        return count * (_gamma_profile(spread - gains / count) - _gamma_profile(np.array(spread)))


def _gamma_profile(spread: Floats) -> Floats:
    """A value's log likelihood at the best shape, given the mean of ln(fitted mean / value)."""
    from scipy.special import digamma, gammaln, polygamma

    spread = np.maximum(spread, 1e-15)
    shape = (3 - spread + np.sqrt((spread - 3) ** 2 + 24 * spread)) / (12 * spread)
    small = np.minimum(shape, 1e3)
    for _ in range(4):
        small = small - (np.log(small) - digamma(small) - spread) / (1 / small - polygamma(1, small))
        small = np.clip(small, 1e-6, 1e3)
    # Large shapes by Stirling's series, because the exact form loses its digits there.
    stirling = np.log(shape / (2 * np.pi)) / 2 - 1 / (12 * shape) - shape * spread
    return np.where(shape < 1e3, small * (np.log(small) - 1 - spread) - gammaln(small), stirling)


def sample_of(inputs: Inputs, options: Options) -> Sample:
    model = options.model or _implied_model(inputs)
    if (model in COUNT_MODELS) != (inputs.name == "cases"):
        raise InputError(f"the {model} model is not for {inputs.name}")
    for name in _TAKES["poisson"]:
        if getattr(inputs, name) is not None and name not in _TAKES[model]:
            raise InputError(f"the {model} model has no use for {name}")
    if not inputs.present.any():
        raise InputError(f"all of the {inputs.name} are masked")
    if model not in COUNT_MODELS:
        return _measurements(inputs, model, options.min_cases or 0)
    fewest = options.min_cases if options.min_cases is not None else 0 if options.method == "uls" else 2
    return _counts(inputs, model, fewest)


def _implied_model(inputs: Inputs) -> str:
    if inputs.observed.size and inputs.name == "values":
        return "normal"
    if inputs.controls is not None:
        return "bernoulli"
    return (
        "permutation"
        if inputs.population is None and inputs.expected is None and inputs.steps > 1
        else "poisson"
    )


def _counts(inputs: Inputs, model: str, fewest: int) -> Sample:
    sites, steps = inputs.layout.sites, inputs.steps
    y = sum_by(inputs.cell, inputs.observed.ravel(), sites * steps)
    if model != "permutation":
        w = sum_by(inputs.cell, _exposure(inputs, model), sites * steps)
    elif steps == 1 or not inputs.present.all():
        raise InputError("the permutation model needs cases over time, with none missing")
    else:
        w = np.outer(y.reshape(steps, sites).sum(axis=1), y.reshape(steps, sites).sum(axis=0)).ravel()
    if not w.any():
        raise InputError(
            "there are no cases" if model == "permutation" else "the population is zero at every site"
        )
    if max(y.sum(), w.sum() if model == "expectation" else 0) > MOST_CASES:
        raise InputError(f"a scan takes at most {MOST_CASES:,} cases")
    kind = {"bernoulli": BERNOULLI, "expectation": EXPECTATION}.get(model, POISSON)
    mean = 1.0 if model == "expectation" else float(y.sum() / w.sum())
    # Half a case less, so that rounding in a sum never decides.
    likelihood = Likelihood(kind, mean, float(w.sum()), fewest - 0.5)
    return Sample(model, likelihood, sites, steps, y, w, y, mean * w, inputs.cell)


def _exposure(inputs: Inputs, model: str) -> Floats:
    """Each entry's population, or whatever else its expected count is in proportion to."""
    cases = inputs.observed
    name = next((name for name in _EXPOSURES if getattr(inputs, name) is not None), None)
    if name is None:
        choices = " or ".join(name for name in _EXPOSURES if name in _TAKES[model])
        raise InputError(f"the {model} model needs {choices} beside the cases")
    exposure = shaped_like(
        name, amounts(name, getattr(inputs, name), model == "bernoulli"), cases.shape, "cases"
    )
    exposure = exposure + cases if name == "controls" else exposure
    refuse_any((cases > 0) & (exposure < 1e-100), "cases", cases, f"but its {name} is 0")
    if model == "bernoulli":
        refuse_any(cases > exposure, "cases", cases, "more than its population")
    if inputs.risk is not None:
        exposure = exposure * shaped_like("risk", amounts("risk", inputs.risk), cases.shape, "cases")
        refuse_any((cases > 0) & (exposure < 1e-100), "cases", cases, "but its risk is 0")
    exposure = (exposure * inputs.present).ravel()
    if inputs.covariates is not None and cases.any():
        return fit_log_linear(design_matrix(inputs.covariates, cases.shape), cases.ravel(), exposure, power=1)
    return exposure


def _measurements(inputs: Inputs, model: str, fewest: int) -> Sample:
    present, cells = inputs.present.ravel(), inputs.layout.sites * inputs.steps
    given, cell = inputs.observed.ravel()[present], inputs.cell[present]
    if model != "normal":
        refuse_any(inputs.observed <= 0, "values", inputs.observed, f"the {model} model needs values above 0")
    fitted = _fitted_values(inputs, model, given)
    residual = given - fitted if model == "normal" else given / fitted
    if model == "gamma":
        values = residual / residual.mean()
    else:
        values = residual if model == "normal" else np.log(residual)
        values = values - values.mean()
        # Values that differ by rounding alone have no cluster.
        is_flat = values.std() <= 1e-14 * (np.abs(given).max() if model == "normal" else 10)
        values = np.zeros(len(values)) if is_flat else values / values.std()
    usual = fitted + residual.mean() if model == "normal" else fitted * residual.mean()
    y, w, observed, expected = (
        sum_by(cell, part, cells) for part in (values, np.ones(len(cell)), given, usual)
    )
    kind, mean = (GAMMA, 1.0) if model == "gamma" else (NORMAL, 0.0)
    likelihood = Likelihood(kind, mean, float(len(values)), fewest - 0.5)
    return Sample(
        model, likelihood, inputs.layout.sites, inputs.steps, y, w, observed, expected, cell, values
    )


def _fitted_values(inputs: Inputs, model: str, given: Floats) -> Floats:
    """What the known baseline and the covariates predict for each value."""
    shape, present = inputs.observed.shape, inputs.present.ravel()
    fitted: Floats = np.full(len(given), 0.0 if model == "normal" else 1.0)
    if inputs.expected is not None:
        known = shaped_like("expected", numbers("expected", inputs.expected, fill=1.0), shape, "values")
        if model != "normal":
            refuse_any(known <= 0, "expected", known, f"the {model} model needs values above 0")
        fitted = known.ravel()[present]
    if inputs.covariates is None:
        return fitted
    design = design_matrix(inputs.covariates, shape)[present]
    if model == "normal":
        return np.add(fitted, fit_linear(design, given - fitted))
    if model == "lognormal":
        return np.multiply(fitted, np.exp(fit_linear(design, np.log(given / fitted))))
    return fit_log_linear(design, given, fitted, power=2)


def tamed(sample: Sample) -> Sample:
    """The sample with its wildest values pulled in, logarithmically.

    A shuffle keeps every outlier, so a lone one is never a cluster, but a few of them drown all else.
    """
    if sample.values is None or sample.model == "gamma":
        return sample
    offsets = sample.values - np.median(sample.values)
    reach = _WILD * 1.4826 * np.median(np.abs(offsets))
    if reach < 1e-100:
        return sample
    far = np.maximum(np.abs(offsets) / reach, 1)
    values = offsets * (1 + np.log(far)) / far
    values = (values - values.mean()) / values.std()
    return replace(sample, values=values, y=sum_by(sample.cell, values, len(sample.y)))

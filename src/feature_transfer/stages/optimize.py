"""Choose each case's representation, and score it by theory against the true problem."""

import math
from typing import Any

import numpy as np

from feature_transfer.files import Archive, write_archive
from feature_transfer.model.inputs import as_device
from feature_transfer.model.problem import Problem
from feature_transfer.model.representation import Representation
from feature_transfer.model.risk import QUANTITIES, Risk
from feature_transfer.solvers import dispatch
from feature_transfer.stages.problems import Problems, fixed_task
from feature_transfer.stages.running import Inputs, Json, Outputs, Progress, environment, seed_of
from feature_transfer.theory.alignment import alignment
from feature_transfer.theory.asymptotics import asymptotic_risk, worst_task
from feature_transfer.theory.projections import projection_risk
from feature_transfer.theory.selection import spectrum_selection


def optimize(settings: Json, inputs: Inputs, outputs: Outputs) -> None:
    as_device(settings["device"])
    problems = Problems(inputs["problems"][0])
    estimates = np.load(inputs["estimates"][0]) if "estimates" in inputs else None
    progress, results = Progress(len(settings["cases"]), "cases solved"), {}
    with write_archive(outputs["archive"]) as archive:
        for key, case in settings["cases"].items():
            run = CaseRun(key, case, problems(case["problem"]), archive, settings["device"])
            results[key] = run.solve(estimates, settings["record"])
            progress()
        archive.add_json("results", results)
        archive.add_json("environment", environment(settings["device"]))


class CaseRun:
    def __init__(
        self, key: str, case: Json, problem: Problem, archive: Archive, device: str
    ) -> None:
        self.key, self.case, self.problem = key, case, problem
        self.archive, self.device = archive, device
        self.rows: list[tuple[int, str, str, float]] = []  #: n, source, quantity, value
        self.status, self.ridge = "fixed", case["ridge"]

    def solve(self, estimates: Any, record: list[str]) -> Json:
        case, problem = self.case, self.problem
        believed = problem
        if upstream := case.get("upstream"):
            features, variances, error = (
                estimates[f"{upstream['key']}/{name}"]
                for name in ("features", "task_variances", "error")
            )
            believed = problem.with_tasks(features, np.diag(variances))
            self._add("solver", estimation_error=error)

        representation, known_risk = self._choose(believed)
        scored = problem
        if case["score"] == "task":
            scored = problem.with_tasks(fixed_task(problem, case["problem"]))
        if not (upstream or self.ridge) and case["score"] == case.get("solve", {}).get("objective"):
            self._add_risk("theory", known_risk)
        else:
            self._add_risk("theory", self._risk(scored, representation))
        if upstream:
            self._add_risk("forecast", self._risk(believed, representation))
        if "selection" in record:
            self._record_selection()

        (p, q), h = problem.features.shape, problem.whitened(device=self.device).rank
        result = {"p": p, "q": q, "h": h, "status": self.status, "ridge": self.ridge}
        if representation is not None:
            self._store("features", representation.features)
            result["lambdas"] = [
                representation.lam,
                representation.lam_alpha,
                representation.lam_beta,
            ]
            for n in case["sizes"] if case["score"] == "worst" else ():
                task = worst_task(problem, representation, n, self.ridge, self.device)
                self._store(f"worst_task/{n}", task.cpu())
            if "alignment" in record and case["predictor"] != "rp":
                for name, array in alignment(problem, representation, self.device).items():
                    self._store(f"arrays/{name}", array)
        return result | {"rows": self.rows}

    def _choose(self, believed: Problem) -> tuple[Representation | None, Any]:
        """The representation, which random projections lack, and its risk if that is known."""
        case, penalty = self.case, self.case["penalty"]
        match case["predictor"]:
            case "projection":
                return None, None
            case "rp":
                return Representation(believed.features[:, :0], penalty=penalty), None
            case "oracle":
                return Representation(believed.features, penalty=penalty), None
            case "bayes":
                self.ridge = believed.noise_variance
                return Representation(believed.task_factor().numpy(), math.inf), None
        solution = dispatch.optimize(
            believed,
            predictor=case["predictor"],
            width=case.get("k"),
            penalty=penalty,
            device=self.device,
            seed=seed_of(case["problem"]),
            **case["solve"],
        )
        self.status = solution.status
        self._add(
            "solver",
            objective=solution.value,
            lower_bound=solution.lower_bound,
            converged=solution.converged,
        )
        if len(solution.trace):
            self._store("arrays/trace", solution.trace)
        return solution.representation, solution.risk

    def _risk(self, problem: Problem, representation: Representation | None) -> Risk:
        sizes = self.case["sizes"]
        if representation is None:
            return projection_risk(problem, sizes, self.case["k"], self.device)
        objective = "worst" if self.case["score"] == "worst" else "average"
        return asymptotic_risk(problem, representation, sizes, objective, self.ridge, self.device)

    def _record_selection(self) -> None:
        for n in self.case["sizes"]:
            found = spectrum_selection(self.problem, n, self.device)
            values = {"h0": found.h0, "h1": found.h1, "least_bias": found.bias}
            self.rows += [(n, "theorem_5_1", name, value) for name, value in values.items()]
            self._store(f"arrays/selection_{n}", found.learnt)

    def _add(self, source: str, **values: Any) -> None:
        """Each value is one number, or one for each n."""
        sizes = self.case["sizes"]
        for name, value in values.items():
            for n, number in zip(sizes, np.broadcast_to(value, len(sizes)), strict=True):
                self.rows.append((n, source, name, float(number)))

    def _add_risk(self, source: str, risk: Risk) -> None:
        self._add(source, **{name: getattr(risk, name) for name in QUANTITIES})

    def _store(self, name: str, array: Any) -> None:
        self.archive.add(f"{self.key}/{name}", array)

# The functions through which rules find a job's inputs, settings and resources.

from feature_transfer.data.dataset import files_of
from feature_transfer.model.kinds import is_own
from feature_transfer.study.config.styles import STYLE_SUFFIX
from feature_transfer.study.encoding import to_json
from feature_transfer.study.own_code import files_of_function
from feature_transfer.study.planning import resources as costs
from feature_transfer.study.planning.cost import CORE_SPEED, Cost, in_turn


def part(wildcards):
    parts = PARTS[wildcards.experiment]
    if wildcards.part not in parts:
        refuse("It has changed since this job was planned. Run the same command again.")
    return parts[wildcards.part]


def dataset(wildcards):
    return STUDY.datasets[wildcards.dataset]


def files_at(paths):
    """Return the function for a rule's input of the user's files, from that for their paths."""
    return lambda wildcards: users_files(paths(wildcards))


def contents_of(paths):
    """Return the function for a rule's `contents`, from that for the files' paths."""
    return lambda wildcards: {path: content_of(path) for path in paths(wildcards)}


def outputs_of(rule_name, **wildcards):
    """Return all outputs of a rule, for each value of its wildcards."""
    return expand(list(getattr(rules, rule_name).output), **wildcards)


def everything(wildcards):
    return [
        *outputs_of("collect", experiment=list(STUDY.experiments)),
        *outputs_of("export", dataset=list(STUDY.datasets)),
        *outputs_of("predict", dataset=predicted_datasets(STUDY.datasets)),
        *outputs_of("figure", figure=FIGURE_NAMES),
        *(outputs_of("claims") if STUDY.claims else []),
        *outputs_of("overview"),
    ]


# Experiments


def matrix_paths(wildcards):
    return part(wildcards).files


def generator_paths(wildcards):
    return part(wildcards).generator_files


def predictor_paths(wildcards):
    return part(wildcards).predictor_files


def problems_of_part(wildcards):
    return cached("generate", experiment=wildcards.experiment, part=wildcards.part)


def estimates_if_used(wildcards):
    if not part(wildcards).upstream_points.rows:
        return []
    return cached("upstream", experiment=wildcards.experiment, part=wildcards.part)


def solutions_of_part(wildcards):
    return cached("optimize", experiment=wildcards.experiment, part=wildcards.part)


def problems_of_experiment(wildcards):
    name = wildcards.experiment
    return [cached("generate", experiment=name, part=label) for label in PARTS[name]]


def solutions_of_experiment(wildcards):
    name = wildcards.experiment
    return [cached("optimize", experiment=name, part=label) for label in PARTS[name]]


def tallies_of_experiment(wildcards):
    return [
        cached("simulate", experiment=wildcards.experiment, part=label, block=str(block))
        for label, part in PARTS[wildcards.experiment].items()
        for block in range(part.blocks)
    ]


def experiment_settings(wildcards):
    return STUDY.experiments[wildcards.experiment].model_dump_json()


# Data sets


def table_files(file):
    """Return the files of a user's table, which may be a folder."""
    return [str(path) for path in files_of(Path(file))] if file else []


def dataset_paths(wildcards):
    return table_files(dataset(wildcards).file)


def paths_to_predict(wildcards):
    return table_files(dataset(wildcards).file_to_predict)


def assessed_settings(wildcards):
    return dataset(wildcards).model_dump_json(exclude={"predict", "level"})


def predicted_datasets(names):
    return [name for name in names if STUDY.datasets[name].predict]


# Figures and pages


def tables_of_figure(wildcards):
    if own := STUDY.dataset_figures.get(wildcards.figure):
        return expand(rules.export.output[own.kind], dataset=own.dataset)
    panels = STUDY.all_figures[wildcards.figure].experiments
    return expand(rules.collect.output.table, experiment=[panel.experiment for panel in panels])


def arrays_of_figure(wildcards):
    if own := STUDY.dataset_figures.get(wildcards.figure):
        return expand(rules.export.output.learnt_arrays, dataset=own.dataset)
    panels = STUDY.all_figures[wildcards.figure].experiments
    return expand(rules.collect.output.arrays, experiment=[panel.experiment for panel in panels])


def notes_of_figure(wildcards):
    if wildcards.figure in STUDY.datasets:
        return expand(rules.export.output.verdict, dataset=wildcards.figure)
    return []


def figure(wildcards):
    return (STUDY.all_figures | STUDY.dataset_figures)[wildcards.figure]


def drawing_paths(wildcards):
    kind = figure(wildcards).kind
    return files_of_function(kind) if is_own(kind) else []


def figure_paths(wildcards):
    style = figure(wildcards).settings(STUDY).style or ""
    return [*drawing_paths(wildcards), *([style] if style.endswith(STYLE_SUFFIX) else [])]


def figure_environment(wildcards):
    """A function of the user's may ask for problems and representations, which need torch."""
    return TORCH_CPU if drawing_paths(wildcards) else PLOTTING


# Resources. Each cost is a function of the wildcards.


def generate_cost(wildcards):
    return part(wildcards).generate_cost


def upstream_cost(wildcards):
    return part(wildcards).upstream_cost


def optimize_cost(wildcards):
    return part(wildcards).optimize_cost


def simulate_cost(wildcards):
    return part(wildcards).simulate_cost


def table_cost(wildcards):
    return costs.table_cost(STUDY.grids[wildcards.experiment])


def transfer_cost(wildcards):
    return costs.dataset_cost(dataset(wildcards).file, dataset(wildcards).folds)


def predict_cost(wildcards):
    return costs.dataset_cost(dataset(wildcards).file_to_predict, folds=1)


def small_cost(wildcards):
    return Cost()


def threads_for(cost):
    return lambda wildcards: cost(wildcards).threads


def memory_for(cost):
    """Return the function for a rule's `mem_mb`. Each retry doubles it."""
    return lambda wildcards, attempt: cost(wildcards).mem_mb * 2 ** (attempt - 1)


def card_for(cost):
    """Return a rule's resources for a GPU, if the study uses one. `card_mb` only states a need."""
    return GPU and GPU | {"card_mb": lambda wildcards: cost(wildcards).card_mb}


def minutes_for(cost):
    """Return the function for a rule's `runtime`. Each retry doubles it."""
    return lambda wildcards, attempt: cost(wildcards).minutes * 2 ** (attempt - 1)


def longest_first(wildcards):
    """Return a job's priority. Long parts go first, so that no core waits for one at the end."""
    chain = [cost(wildcards) for cost in (upstream_cost, optimize_cost, simulate_cost)]
    return round(in_turn(chain).operations / CORE_SPEED)


def always_light(cost):
    """Return whether the jobs of all parts are too small for a place in a cluster's queue."""
    return all(
        cost(SimpleNamespace(experiment=experiment, part=label)).light
        for experiment, parts in PARTS.items()
        for label in parts
    )

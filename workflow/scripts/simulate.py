from harness import job

from feature_transfer.files import write_archive
from feature_transfer.study.cache import CacheFile
from feature_transfer.study.cases import SimulationSettings
from feature_transfer.study.encoding import from_json
from feature_transfer.study.expanding import curves_of
from feature_transfer.study.grid import Points
from feature_transfer.study.problems import Problems
from feature_transfer.study.running import environment
from feature_transfer.study.simulating import Block

with job(snakemake):
    device = snakemake.params.device
    curves = curves_of(from_json(dict[str, Points], snakemake.params.cases))
    settings = from_json(SimulationSettings, snakemake.params.simulation)
    block = Block(curves, settings, int(snakemake.wildcards.block), device)
    problems = Problems(snakemake.input.problems)
    solutions = CacheFile(snakemake.input.solutions)
    with write_archive(snakemake.output.tallies) as archive:
        for curve, tallies in block.simulate(problems, solutions):
            archive.add(f"{curve.case.key}/tallies", tallies)
            archive.add(f"{curve.case.key}/sizes", curve.sizes)
        archive.add_json("environment", environment(device))

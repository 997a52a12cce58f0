# How results are kept from going stale, without relying on what Snakemake remembers.
#
# A job's digest covers all of its rule's `params` and the paths of its `input`. A cached file has
# the digest in its name. A file with a plain name has a stamp, which holds the digest.

import functools
import importlib.metadata
import time
from types import SimpleNamespace

from snakemake.settings.types import DeploymentMethod

from feature_transfer.study.fingerprints import digest, file_digest, source_digest

# An input that is newer than any output, because each run writes it anew.
NOW = ".snakemake/feature-transfer/now"


@functools.cache
def sources(script, *folders):
    """Return the code that a job may load: its script, and these folders of the package."""
    scripts = ROOT / "workflow" / "scripts"
    return {
        "scripts": {
            name: file_digest(scripts / name) for name in (script, "harness.py", "warm.py")
        },
        "folders": folders,
        "digest": source_digest(folders),
    }


def sources_for(own_files, script, *folders):
    """Return the function for the `code` of a rule whose jobs may run files of the user's.

    Such code may call all of the library.
    """
    library = ("model", "theory", "solvers", "simulation", "upstream")
    return lambda wildcards: sources(script, *folders, *(library if own_files(wildcards) else ()))


def versions(environment, *libraries):
    """Return what a job runs with: its conda environment, or else these libraries as installed."""
    if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
        return {Path(environment).name: file_digest(environment)}
    return {name: installed_version(name) for name in libraries}


@functools.cache
def installed_version(library):
    try:
        return importlib.metadata.version(library)
    except importlib.metadata.PackageNotFoundError:
        return None


@functools.cache
def content_of(path):
    """Return the digest of a user's file, or None if a rule of a parent workflow makes it.

    Such a file may change during the run, so Snakemake's own triggers look after it.
    """
    if any(other.is_producer(str(Path(path))) for other in workflow.rules):
        return None
    try:
        return file_digest(path)
    except InputError as error:
        refuse(error)


def users_files(paths):
    """Return a user's files as inputs. Where the content is in the digest, the time is ignored."""
    inputs = []
    for path in paths:
        if re.search("[{<]", path):  # Snakemake would read a wildcard into this name
            continue
        file = local(str(Path(path)))
        inputs.append(ancient(file) if content_of(path) else file)
    return inputs


@functools.cache
def job_digest(rule_name, names):
    """Return the digest of a rule's job. `names` are its wildcards, as sorted pairs."""
    definition, wildcards = getattr(rules, rule_name), SimpleNamespace(**dict(names))
    entries = [*definition.input.items(), *definition.params.items()]
    values = {
        name: entry(wildcards) if callable(entry) else entry
        for name, entry in entries
        if name not in ("digest", "trigger")
    }
    return digest([names, values])


def digest_of(rule_name):
    """Return the function for a rule's `digest` parameter."""

    def for_job(wildcards):
        names = sorted(pair for pair in wildcards.items() if pair[0] != "digest")
        return job_digest(rule_name, tuple(names))

    return for_job


def cached(rule_name, **wildcards):
    """Return the file that a rule leaves in the cache for these wildcards."""
    (pattern,) = getattr(rules, rule_name).output
    return expand(pattern, digest=digest_of(rule_name)(wildcards), **wildcards)[0]


def unless_stamped(rule_name):
    """Return the function for a rule's `trigger` input, which reruns a job with a wrong stamp.

    The rule's other outputs are marked `update`, so that they outlive a job that fails. The stamp
    does not, and so they cannot pass for new.
    """

    def for_job(wildcards):
        stamp = Path(expand(getattr(rules, rule_name).output.stamp, **wildcards)[0])
        if stamp.is_file() and stamp.read_bytes() == digest_of(rule_name)(wildcards).encode():
            return ancient(now())
        return now()

    return for_job


@functools.cache
def write_now():
    Path(NOW).parent.mkdir(parents=True, exist_ok=True)
    Path(NOW).write_text(str(time.time_ns()))


def now():
    write_now()
    return local(NOW)

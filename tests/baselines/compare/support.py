from baselines.compare.experiment.definition import Experiment
from baselines.compare.experiment.plan import plan_runs
from baselines.compare.results import Results
from baselines.compare.running.episode import play_alone
from baselines.compare.running.workers import RunResult


def results_of(seeds=2, settings=None, **arguments):
    """A comparison run in this process, which spares the start of a worker."""
    experiment = Experiment(seeds=seeds, settings=settings or {"max_cycles": 200}, **arguments)
    results = Results(experiment, plan_runs(experiment))
    for index, run in enumerate(results.runs):
        results.add(index, "key", RunResult(play_alone(run, record=False)[0]))
    return results

"""Try the templates in a folder that has one subfolder for each repository: python tests/public FOLDER"""

import argparse
import shutil
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parent.parent)

from public import isolation  # noqa: E402


def _verdicts(folder, only, seeds):
    """Yield each template's name and language, the sort of values, and the verdict."""
    from histories.machine import Machine

    from public.templates import templates_in
    from public.tenant import Tenant
    from public.trials import Trial, judged

    cloud = Machine(str(isolation.SCRATCH)).cloud
    isolation.replace_sources()
    tenant, seen, copies = Tenant(cloud), set(), isolation.SCRATCH / "copies"
    start = cloud.copy()
    for repository in sorted(each for each in folder.iterdir() if each.is_dir()):
        shutil.copytree(repository, copy := copies / repository.name, symlinks=True)
        for template in list(templates_in(copy, seen)):
            name = template.path.relative_to(copies)
            if only and not any(each in str(name) for each in only):
                continue
            cloud.restore(start)
            trial = Trial(template, tenant, str(isolation.SCRATCH / "state/state.db"))
            yield name, template.language, "good", (verdict := judged(trial.with_good_values))
            for seed in seeds if verdict.outcome == "passed" else ():
                yield name, template.language, "careless", judged(trial.with_careless_values, f"{name} {seed}")
        shutil.rmtree(copy)


def main():
    parser = argparse.ArgumentParser(prog="python tests/public", description="Apply, plan and destroy templates.")
    parser.add_argument("folder", type=Path, help="a folder with one subfolder for each repository")
    parser.add_argument("only", nargs="*", help="try only the templates whose paths have one of these texts")
    parser.add_argument("--seeds", type=int, nargs="*", default=[0], help="one run with careless values for each")
    parser.add_argument("--verbose", action="store_true", help="print every verdict, and not only the faults")
    given = parser.parse_args()
    isolation.enter()
    from public.trials import FAULTS

    counts, repositories = defaultdict(Counter), defaultdict(set)
    for name, language, values, verdict in _verdicts(given.folder.resolve(), given.only, given.seeds):
        counts[values, verdict.outcome][language] += 1
        repositories[values, verdict.outcome].add(name.parts[0])
        if given.verbose or verdict.outcome in (*FAULTS, "warned"):
            print(f"{verdict.outcome}, with {values} values: {name}")
            for line in (*verdict.detail.splitlines(), f"values: {verdict.values}"):
                print(f"    {line}", flush=True)
    print(f"{'Values':10}{'Outcome':16}{'Heat':>6}{'Terraform':>11}{'Repositories':>14}")
    for (values, outcome), count in sorted(counts.items(), key=lambda each: (each[0][0] != "good", -each[1].total())):
        print(f"{values:10}{outcome:16}{count['Heat']:6}{count['Terraform']:11}{len(repositories[values, outcome]):14}")
    faults = sum(count.total() for (_, outcome), count in counts.items() if outcome in FAULTS)
    print(f"{faults} faults, {time.process_time():.0f} s of CPU")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())

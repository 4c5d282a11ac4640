"""Measures start-up and first builds in the lived-in home that home.sh has made."""
import os
import statistics
import subprocess
import time
from pathlib import Path

HOME = Path.home()
EMPTY = HOME.parent / "empty"


def project(home, name, script):
    directory = home / "src" / name
    directory.mkdir(parents=True)
    subprocess.run(["bash", "-ec", f"{script}; repository"], cwd=directory, check=True)
    return directory


def race(label, target, rounds, contestants, before=None):
    """The two take turns. Each is a command, a directory and an environment."""
    times = [[], []]
    for _ in range(rounds):
        for taken, (argv, directory, environment) in zip(times, contestants):
            if before:
                subprocess.run(["bash", "-ec", before], cwd=directory, check=True)
            started = time.perf_counter()
            subprocess.run(argv, cwd=directory, env=environment, check=True, stdin=subprocess.DEVNULL)
            taken.append((time.perf_counter() - started) * 1000)
    ours, theirs = map(statistics.median, times)
    print(f"  {label:<44} {ours:8.1f} ms over {theirs:8.1f} ms: {ours / theirs:.2f}"
          f"  {'meets' if ours / theirs <= target else 'MISSES'} its target of at most {target}", flush=True)


run = [str(HOME.parent / "bin/sbx"), "run", "-q", "--"]
bare = {"HOME": str(EMPTY), "PATH": "/usr/bin:/bin"}
for kind, script in ("no cache", "true"), ("npm", "node_project cached"), ("cargo", "cargo_project cached"):
    race(f"start-up, over an empty home: {kind}", 1.25, 300,
         [(run + ["true"], project(HOME, kind, script), os.environ), (run + ["true"], project(EMPTY, kind, script), bare)])

# Each build is a first one: no private home, and no build cache on either side.
forget = "chmod -R u+rwX ~/.local/state/sbx/homes; rm -rf target app ~/.cache/go-build ~/.local/state/sbx/homes/*"
for tool, build, rounds in ("go", ["go", "build", "-buildvcs=false"], 5), ("cargo", ["cargo", "build", "-q", "--offline"], 15):
    directory = project(HOME, f"{tool}-build", f"{tool}_project cached")
    race(f"a first offline build, over outside: {tool}", 1.1, rounds,
         [(run + build, directory, os.environ), (build, directory, os.environ)], forget)

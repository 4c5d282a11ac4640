"""Does a seeded series of file operations below the current directory. usage: SEED COUNT"""
import contextlib
import ctypes
import mmap
import os
import random
import shutil
import sys

rng = random.Random(int(sys.argv[1]))
libc = ctypes.CDLL(None)
NAMES = ["a", "b", "c", "d e", "f\n", "\udcff", "x.o", "build"]


def entries():
    return sorted(os.path.join(top, name) for top, directories, files in os.walk(".") for name in directories + files)


def old(test=os.path.lexists):
    return rng.choice([path for path in entries() if test(path)] or ["missing"])


def old_file():
    return old(os.path.isfile)


def new():
    return os.path.join(rng.choice([".", old(os.path.isdir)]), rng.choice(NAMES))


def data():
    return rng.randbytes(rng.choice([0, 1, 7, 7, 5000, 40000]))


def write(path, flags):
    file = os.open(path, flags | os.O_NONBLOCK, 0o666)
    os.write(file, data())
    os.close(file)


def save_by_rename():
    path = old_file()
    write(path + "~", os.O_WRONLY | os.O_CREAT)
    os.rename(path + "~", path)


def write_by_map():
    with open(old_file(), "r+b") as file, mmap.mmap(file.fileno(), 0) as view:
        view[0] ^= 1


def set_mode_by_descriptor():
    with open(old_file(), "rb") as file:
        os.fchmod(file.fileno(), rng.choice([0o600, 0o755]))


def remove_by_directory():
    path = old()
    directory = os.open(os.path.dirname(path) or ".", os.O_RDONLY)
    os.unlink(os.path.basename(path), dir_fd=directory)


OPERATIONS = [
    lambda: write(new(), os.O_WRONLY | os.O_CREAT | os.O_TRUNC),
    lambda: write(new(), os.O_WRONLY | os.O_CREAT | os.O_EXCL),
    lambda: write(new(), os.O_RDWR | os.O_CREAT),
    lambda: write(old(), os.O_WRONLY | os.O_APPEND),
    lambda: os.truncate(old_file(), rng.randrange(9)),
    lambda: os.mkdir(new()),
    lambda: os.makedirs(os.path.join(new(), "deep")),
    lambda: os.mkfifo(new()),
    lambda: os.symlink(rng.choice(NAMES), new()),
    lambda: os.link(old_file(), new(), follow_symlinks=False),
    lambda: os.unlink(old()),
    lambda: os.rmdir(old()),
    lambda: shutil.rmtree(old(os.path.isdir)) if rng.random() < 0.3 else None,
    lambda: os.rename(old(), new()),
    lambda: os.rename(old(), old()),
    lambda: os.rename(old(os.path.isdir), new()),
    lambda: libc.renameat2(-100, os.fsencode(old()), -100, os.fsencode(old()), 2),
    lambda: os.chmod(old_file(), rng.choice([0, 0o200, 0o444, 0o640, 0o755])),
    lambda: os.chmod(old(os.path.isdir), rng.choice([0o555, 0o700, 0o775, 0o755, 0o755, 0o300])),
    save_by_rename,
    write_by_map,
    set_mode_by_descriptor,
    remove_by_directory,
]

for _ in range(int(sys.argv[2])):
    # Calls that fail belong to the test.
    with contextlib.suppress(OSError, ValueError):
        rng.choice(OPERATIONS)()

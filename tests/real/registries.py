"""Serves the packages `cached` and `fresh` for npm, pip, Go, cargo and Maven on the loopback, and prints the port.

usage: registries.py DIRECTORY
"""
import base64
import functools
import hashlib
import http.server
import io
import json
import sys
import tarfile
import zipfile
from pathlib import Path

root = Path(sys.argv[1])
# So that a build reads and compiles something.
FILES, FUNCTIONS = 40, 25


def put(name, content):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def tarball(prefix, files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"{prefix}/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def add_npm(name, url):
    manifest = {"name": name, "version": "1.0.0"}
    package = tarball("package", {"package.json": json.dumps(manifest), "index.js": f"module.exports = '{name}'"})
    put(f"npm/{name}.tgz", package)
    manifest["dist"] = {"tarball": f"{url}/npm/{name}.tgz", "shasum": hashlib.sha1(package).hexdigest(),
                        "integrity": "sha512-" + base64.b64encode(hashlib.sha512(package).digest()).decode()}
    put(f"npm/{name}", json.dumps({"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest}}))


def add_wheel(name):
    info, file = f"{name}-1.0.0.dist-info", f"{name}-1.0.0-py3-none-any.whl"
    files = {f"{name}.py": f"print('{name}')", f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0.0\n",
             f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", f"{info}/RECORD": ""}
    files[f"{info}/RECORD"] = "".join(f"{one},,\n" for one in files)
    put(f"pypi/{name}/{file}", zipped(files))
    put(f"pypi/{name}/index.html", f'<!DOCTYPE html><a href="{file}">{file}</a>')


def add_go_module(name):
    module = f"example.test/{name}"
    files = {"go.mod": f"module {module}\n", "name.go": f'package {name}\nfunc Name() string {{ return "{name}" }}\n'}
    for i in range(FILES):
        files[f"part{i}.go"] = f"package {name}\n" + "".join(
            f"func F{i}x{j}(n int) int {{ return n * {j} }}\n" for j in range(FUNCTIONS))
    put(f"go/{module}/@v/v1.0.0.zip", zipped({f"{module}@v1.0.0/{file}": text for file, text in files.items()}))
    put(f"go/{module}/@v/v1.0.0.mod", files["go.mod"])
    put(f"go/{module}/@v/v1.0.0.info", '{"Version": "v1.0.0"}')
    put(f"go/{module}/@v/list", "v1.0.0\n")


def add_crate(name, url):
    files = {"Cargo.toml": f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n',
             "src/lib.rs": f'pub fn name() -> &\'static str {{ "{name}" }}\n'}
    for i in range(FILES):
        files["src/lib.rs"] += f"pub mod part{i};\n"
        files[f"src/part{i}.rs"] = "".join(f"pub fn f{j}(n: i64) -> i64 {{ n * {j} }}\n" for j in range(FUNCTIONS))
    crate = tarball(f"{name}-1.0.0", files)
    put(f"crates/files/{name}/1.0.0/download", crate)
    put("crates/config.json", json.dumps({"dl": f"{url}/crates/files"}))
    put(f"crates/{name[:2]}/{name[2:4]}/{name}", json.dumps(
        {"name": name, "vers": "1.0.0", "deps": [], "features": {}, "yanked": False, "cksum": hashlib.sha256(crate).hexdigest()}))


def add_pom(name):
    pom = (f"<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>{name}</artifactId>"
           "<version>1.0.0</version><packaging>pom</packaging></project>")
    put(f"maven/test/{name}/1.0.0/{name}-1.0.0.pom", pom)
    put(f"maven/test/{name}/1.0.0/{name}-1.0.0.pom.sha1", hashlib.sha1(pom.encode()).hexdigest())


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=root))
for package in ("cached", "fresh"):
    add_npm(package, f"http://localhost:{server.server_port}")
    add_wheel(package)
    add_go_module(package)
    add_crate(package, f"http://localhost:{server.server_port}")
    add_pom(package)
print(server.server_port, flush=True)
server.serve_forever()

"""A robot's first download, with meshes of full size, from a server on this machine that can also fail midway."""

import dataclasses
import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import mujoco_menagerie
import pytest
import torch
import trimesh

import workbench as wb
from workbench.cli.main import main

from support.browser import chromium, click, expect, named, show
from support.live import read

TASK, ROBOT = "Velocity-Flat-Go1", "unitree_go1"
# Five of these come to ten megabytes, as Menagerie's own meshes of the Go1 do.
SPHERE = trimesh.creation.uv_sphere(radius=0.5, count=(102, 102))


@pytest.fixture(scope="module")
def archive():
    """The Go1 as Menagerie packs it. The copy on disk may have decimated meshes, so dense ones take their place."""
    folder, packed = mujoco_menagerie.get(ROBOT).path(), io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:xz", preset=0) as tar:
        for path in (folder / "go1.xml", *sorted(folder.glob("assets/*.stl"))):
            data = path.read_bytes()
            if path.suffix == ".stl":
                low, high = trimesh.load_mesh(path).bounds
                vertices = SPHERE.vertices * (high - low) + (high + low) / 2
                data = trimesh.Trimesh(vertices, SPHERE.faces, process=False).export(file_type="stl")
            entry = tarfile.TarInfo(f"{ROBOT}/{path.relative_to(folder).as_posix()}")
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        data, fault = self.server.archive, self.server.fault
        self.server.requests.append(self.path)
        self.close_connection = True
        if fault == "missing":
            self.send_error(404)
            return
        if fault == "garbled":
            self.wfile.write(b"This is not HTTP\r\n")
            return
        half = data[: len(data) // 2]
        self.send_response(200)
        self.send_header(*(("Transfer-Encoding", "chunked") if fault == "cut chunk" else ("Content-Length", len(data))))
        self.end_headers()
        bodies = {
            None: data,
            "cut": half,
            "cut chunk": b"%x\r\n" % len(data) + half,
            "stalled": half,
            "corrupted": half.ljust(len(data), b"\0"),
        }
        self.wfile.write(bodies[fault])
        if fault == "stalled":
            self.rfile.read()  # returns when the client gives up

    def log_message(self, *_arguments):
        pass


@pytest.fixture
def host(archive, tmp_path, monkeypatch):
    """The server, which Menagerie's package takes for its own, with an empty cache and the digest of our archive."""
    robot = dataclasses.replace(
        mujoco_menagerie.get(ROBOT), sha256=hashlib.sha256(archive).hexdigest(), download_size=len(archive)
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.archive, server.fault, server.requests, server.cache = archive, None, [], tmp_path / "cache"
        monkeypatch.setattr(mujoco_menagerie, "get", {ROBOT: robot}.__getitem__)
        monkeypatch.delenv("MENAGERIE_ROOT", raising=False)
        monkeypatch.setenv("MENAGERIE_CACHE_DIR", str(server.cache))
        monkeypatch.setenv("MENAGERIE_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "*")
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def on_disk(capsys):
    """What `workbench tasks` says of the robot."""

    def ask():
        capsys.readouterr()
        assert main(["tasks", TASK, "--json"]) == 0
        return json.loads(capsys.readouterr().out)[0]["robot_on_disk"]

    return ask


def test_the_first_use_downloads_the_robot_and_the_second_needs_no_server(host, on_disk, make, device, tmp_path):
    assert (on_disk(), host.requests) == (False, [])
    with wb.Workbench(TASK, num_envs=2, device=device, policy="zero", output_dir=tmp_path) as bench:
        assert (on_disk(), host.requests) == (True, [f"/{mujoco_menagerie.get(ROBOT).asset}"])
        assert sum(path.stat().st_size for path in host.cache.rglob("*.stl")) > 10_000_000
        bench.step(3)
        triangles = sum(mesh["indices"].size for mesh in read(bench, "geometry")["meshes"]) // 3
        assert triangles >= 5 * len(SPHERE.faces) > 200_000
        with chromium() as page:
            page.goto(bench.serve(port=0))
            expect(page.get_by_label("Collision shapes")).to_be_visible()  # offered once the meshes have arrived
            show(page, "Replay")
            click(page, "Save recording")
            expect(named(page, "message")).to_contain_text("Saved 3 steps")
        joints = bench.timeline.at(3, "robot/joint_pos")
    (saved,) = tmp_path.rglob("*.h5")
    assert saved.stat().st_size > 12 * triangles  # it holds the meshes, at three indices of four bytes to a triangle
    with wb.open_recording(saved) as recording:
        assert (recording.task, recording.at(3, "robot/joint_pos").tolist()) == (TASK, joints.tolist())

    host.shutdown()
    host.server_close()
    env = make(TASK, num_envs=2)
    env.reset()
    observations, *_ = env.step(torch.zeros(env.num_envs, env.action_dim))
    assert observations["policy"].isfinite().all()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("cut", "cut off or damaged"),
        ("cut chunk", "cut off or damaged"),
        ("corrupted", "cut off or damaged"),
        ("stalled", "timed out"),
        ("missing", "HTTP 404"),
        ("garbled", "This is not HTTP"),
    ],
)
def test_a_failed_download_says_why_and_leaves_nothing_in_the_way(host, on_disk, make, monkeypatch, fault, cause):
    host.fault = fault
    with monkeypatch.context() as patch, pytest.raises(wb.ConfigError, match=f"'{ROBOT}'.*{cause}") as raised:
        if fault == "stalled":  # Menagerie would wait for a minute, three times over, with pauses between
            patch.setattr(
                urllib.request, "urlopen", lambda url, timeout, plain=urllib.request.urlopen: plain(url, None, 0.3)
            )
            patch.setattr(time, "sleep", lambda _seconds: None)
        make(TASK)
    assert "\n" not in str(raised.value)
    assert on_disk() is False
    assert [path for path in host.cache.rglob("*") if path.is_file() and path.stat().st_size] == []

    host.fault = None
    assert wb.task_cfg(TASK).scene.assets["robot"].source().is_relative_to(host.cache)
    assert on_disk() is True


def both_succeed(set_up, source, **variables):
    """Two processes wait for each other, and then fetch the robot."""
    code = f"{set_up}\nfrom workbench.tasks.robots import *\nprint(flush=True)\ninput()\nassert {source}().is_file()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    runs = [subprocess.Popen([sys.executable, "-c", code], env=os.environ | variables, **pipes) for _ in range(2)]
    for run in runs:
        run.stdout.readline()
    for run in runs:
        run.stdin.write(b"\n")
        run.stdin.flush()
    for run in runs:
        run.communicate()
    return [run.returncode for run in runs] == [0, 0]


def test_two_processes_can_download_one_robot_at_once(host):
    robot = mujoco_menagerie.get(ROBOT)
    set_up = f"""
import dataclasses, mujoco_menagerie as menagerie
robot = dataclasses.replace(menagerie.get({ROBOT!r}), sha256={robot.sha256!r}, download_size={robot.download_size})
menagerie.get = lambda _name: robot"""
    assert both_succeed(set_up, f"Menagerie({ROBOT!r}, 'go1.xml')")
    assert len(host.requests) == 1


def test_two_processes_can_clone_one_robot_at_once(tmp_path):
    (origin := tmp_path / "origin").joinpath("urdf").mkdir(parents=True)
    (origin / "urdf" / "anymal.urdf").write_text("<robot/>")
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add the robot"]):
        subprocess.run([*git, *command], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    set_up = f"""
from robot_descriptions._repositories import REPOSITORIES
repository = REPOSITORIES["anymal_d_simple_description"]
repository.url, repository.commit = {str(origin)!r}, {commit!r}"""
    assert both_succeed(set_up, "AnymalD()", ROBOT_DESCRIPTIONS_CACHE=str(tmp_path / "cache"), WORKBENCH_ROBOTS="")

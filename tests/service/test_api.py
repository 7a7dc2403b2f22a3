import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import pytest

from likelier import Float, LikelierError, Study, causal_impact
from likelier.bo.keeper import Request
from likelier.bo.sampler import RandomSampler
from tests.service.serving import Server, client_of, sales, token
from tests.support import eventually, missing

SPACE = {"x": {"type": "float", "low": 0, "high": 1}}


@pytest.fixture
def api(http):
    with client_of(http) as client:
        yield client


@pytest.fixture
def study(api, request):
    """The path of a new study, whose name needs escaping."""
    name = f"a/b é {request.node.name}"[:150]
    assert api.post("/api/studies", json={"name": name, "space": SPACE, "sampler": "random"}).status_code == 201
    return f"/api/studies/{quote(name, safe='')}"


def test_the_docs_loop_in_curl_runs_as_written(http):
    if not (shutil.which("curl") and shutil.which("jq")):
        missing("curl and jq", "Install the packages `curl` and `jq`.")
    script = re.search(r"```sh\n(.*?)```", (Path(__file__).parents[2] / "docs/service.md").read_text("utf-8"), re.S)[1]
    environment = {**os.environ, "URL": http, "no_proxy": "127.0.0.1"}
    done = subprocess.run(["sh", "-e", "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["params"]["heat"] == pytest.approx(212, abs=2)


def test_a_trial_is_asked_reported_told_corrected_and_listed(api, study):
    first, second, third = api.post(f"{study}/ask-batch", json={"count": 3, "lease": 60}).json()["trials"]
    assert api.post(f"{study}/trials/0/report", json={"step": 0, "value": 2}).json() == {"should_stop": False}
    assert api.post(f"{study}/trials/0/renew").json() == {"held": True}
    for _ in range(2):
        assert api.post(f"{study}/trials/0/tell", json={"value": 1.5, "notes": {"a": 1}}).status_code == 200
    refused = api.post(f"{study}/trials/0/tell", json={"value": 2.5})
    assert (refused.status_code, refused.json()["error"]) == (409, "ConflictError")
    assert api.post(f"{study}/trials/0/correct", json={"value": 0.5}).json()["earlier"][0]["value"] == 1.5
    api.post(f"{study}/trials/{second['number']}/tell", json={"value": "NaN"})
    api.post(f"{study}/trials/{third['number']}/discard")
    api.post(f"{study}/trials", json={"params": {"x": 0.25}, "value": 9})

    page = api.get(f"{study}/trials", params={"offset": 1, "limit": 2}).json()
    assert ([each["state"] for each in page["trials"]], page["total"]) == (["failed", "discarded"], 4)
    assert api.get(study).json()["best"]["params"] == first["params"]
    assert api.get(f"{study}/trials/0").json()["reports"] == [{"step": 0, "value": 2}]
    assert api.get(f"{study}/export").text.count("\n") == 5
    assert api.delete(study).status_code == 204
    assert api.get(study).status_code == 404


@pytest.mark.parametrize(
    ("path", "body", "status", "named"),
    [
        ("/trials/7/tell", b'{"value": 1}', 404, "no trial 7"),
        ("/trials/0/tell", b'{"value": null}', 422, "None"),
        ("/trials/0/tell", b'{"valu": 1}', 422, "valu"),
        ("/trials/0/tell", b'{"value": 1', 400, "JSON"),
        ("/trials/0/tell", b'{"value": 1, "notes": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", 422, "deep"),
        ("/trials/0/tell", b" " * 8_000_001, 413, "8 MB"),
        ("/ask-batch", b'{"count": 1001}', 422, "1,000"),
        ("/ask", b'{"budget": 0}', 409, "budget"),
    ],
    ids=range(8),
)
def test_a_bad_request_is_refused_by_name_and_changes_nothing(api, study, path, body, status, named):
    api.post(f"{study}/ask")
    answer = api.post(study + path, content=body, headers={"Content-Type": "application/json"})
    assert (answer.status_code, named in answer.json()["detail"]) == (status, True), answer.text
    assert [trial["state"] for trial in api.get(f"{study}/trials").json()["trials"]] == ["running"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Host": "rebound.example.org"}, 400),
        ({"Origin": "https://other.example.org"}, 403),
    ],
)
def test_strangers_are_turned_away(api, study, headers, status):
    assert api.post(f"{study}/ask", headers=headers).status_code == status
    assert api.get("/", headers=headers).status_code == status
    assert api.get(f"{study}/trials").json()["total"] == 0


def test_a_cookie_opens_the_pages_and_not_the_api(api, http):
    del api.headers["Authorization"]
    assert api.get("/healthz").status_code == 200
    signed_in = api.post("/sign-in", data={"token": token(), "next": "//other.example.org"})
    cookie = signed_in.headers["set-cookie"].lower()
    assert ("httponly" in cookie, "samesite" in cookie, token().lower() in cookie) == (True, True, False)
    assert signed_in.headers["location"] == "/"
    assert (api.get("/").status_code, api.get("/api/studies").status_code) == (200, 401)
    assert api.post("/new-study", data={"name": "forged"}).status_code == 403


def test_a_sampler_object_is_refused(http):
    with pytest.raises(LikelierError, match="server"):
        Study({"x": Float(0, 1)}, "own sampler", store=http, sampler=RandomSampler())


def test_retries_and_jobs_survive_a_killed_server(sqlite, tmp_path):
    data, key = sales(), {"Idempotency-Key": "once"}
    with (tmp_path / "log").open("w") as log, Server(sqlite, log=log) as server, server.client() as api:
        api.post("/api/studies", json={"name": "s", "space": SPACE, "sampler": "random"})
        trial = api.post("/api/studies/s/ask", headers=key).json()
        upload = api.post("/api/series", content=data.to_csv()).json()
        order = {"name": "launch", "series": upload["id"], "response": "north", "start": "2026-03-16", "draws": 200}
        assert "Did you mean 'north'" in api.post("/api/jobs/impact", json=order | {"response": "nort"}).text
        job = api.post("/api/jobs/impact", json=order, headers=key).json()
        server.kill()
        server.start()
        with server.client() as api:
            assert api.post("/api/studies/s/ask", headers=key).json() == trial
            assert api.post("/api/jobs/impact", json=order, headers=key).json()["id"] == job["id"]
            eventually(lambda: api.get(f"/api/jobs/{job['id']}").json()["state"] == "done", 240)
            saved = api.get("/api/analyses/launch").json()
    assert saved["version"] == 1
    assert saved["result"]["effect"] == causal_impact(data, "north", "2026-03-16", draws=200).to_dict()["effect"]
    assert token() not in (tmp_path / "log").read_text()


def test_two_servers_share_one_postgres_store_and_one_budget(postgres):
    with Server(postgres) as one, Server(postgres) as other, ThreadPoolExecutor() as pool:

        def work(url):
            study = Study({"x": Float(0, 1)}, "shared", store=url, sampler="random")
            while trials := study._keeper.ask(Request(lease=60, budget=60)):
                study.tell(trials[0].number, trials[0].params["x"])

        list(pool.map(work, [one.url, other.url] * 2))
    trials = Study.open("shared", postgres).trials
    assert [trial.value for trial in trials] == [trial.params["x"] for trial in trials]
    assert len({trial.value for trial in trials}) == len(trials) == 60


def test_schemathesis_finds_no_fault_and_no_answer_outside_the_schema(sqlite, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.name" = "example"\n')
    with Server(sqlite) as server, server.client() as api:
        api.post("/api/studies", json={"name": "example", "space": SPACE, "sampler": "random"})
        api.post("/api/studies/example/ask-batch", json={"count": 5})
        command = f"run {server.url}/openapi.json --checks {checks} --seed 0 -n 10 --phases examples,fuzzing"
        done = subprocess.run(
            [Path(sys.executable).with_name("st"), *command.split(), "-H", f"Authorization: Bearer {token()}"],
            cwd=tmp_path,
            env={**os.environ, "no_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout + done.stderr

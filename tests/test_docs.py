"""The manual's examples run, its links lead somewhere, and it names every choice, setting and result column.

Every block is run, in its page's order, unless `NOT_RUN` lists it; one of an unknown kind fails. Commands and names
within sentences are checked against the code. Bold type is kept for the labels of the pages' controls.
"""

import itertools
import json
import pkgutil
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from app.cli import dtu
from app.server import create_app
from backend.services.datasets import DatasetRequest
from dtu_engine import Inputs, Settings, analyse, read_study
from dtu_engine.catalog.bins import BINS
from dtu_engine.catalog.filters import FILTERS
from dtu_engine.catalog.methods import METHODS
from dtu_engine.design.formula import build_design
from dtu_engine.readers.sheet import read_sheet
from tests.backend.servers import PASSWORD, ServerProcess, in_process
from tests.explorer.studies import draw, install, result_of
from tests.manual import checks
from tests.manual.files import GENES, write_users_files
from tests.manual.pages import PAGES, ROOT, Page, quoted

NOT_RUN = {
    "make ": checks.make,  # It installs packages, or runs these tests.
    "source .venv/": checks.activation,
    "pip install ": checks.pip_install,
    "pytest ": checks.pytest_files,
    "python -m benchmarks": checks.benchmarks,  # They take hours.
    "docker compose ": checks.compose,  # What it would run inside the container is run here.
    "git pull": checks.git_pull,
    "ssh -L ": checks.tunnel,
}
"""How commands that cannot run in a test start, and what is checked instead."""
NOT_RUN_BLOCKS = {"dotenv": checks.dotenv, "nginx": checks.nginx, "dask_jobqueue": checks.slurm}
"""The same for blocks, by their language or a package that they import."""

IN_CONTAINER = ["docker", "compose", "exec", "app"]

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)


def check_instead(words):
    return next((check for start, check in NOT_RUN.items() if shlex.join(words).startswith(start)), None)


def source_of(*packages):
    return "".join(checks.read(path) for package in packages for path in (ROOT / package).rglob("*.py"))


@pytest.fixture(scope="module")
def users_files(tmp_path_factory):
    """Their folder, and a gene of the tutorial's study."""
    folder = tmp_path_factory.mktemp("manual")
    return folder, write_users_files(folder)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A real server with accounts: its address, and its admin's client."""
    with ServerProcess(tmp_path_factory.mktemp("lab") / "data", accounts=True) as server:
        yield server.url, server.api.set_up(server.setup_code)


class Reader:
    """Follows a page in a folder of their own, with small sizes, and with our server and gene for the page's."""

    def __init__(self, gene, lab, monkeypatch):
        url, self.admin = lab
        token = self.admin.headers["Authorization"].removeprefix("Bearer ")
        self.stand_ins = {"--genes": GENES, "--draws": 2, "--figure": gene, "--server": url, "--token": token}
        for name, value in {"URL": url, "TOKEN": token, "PORT": 0, "DATA_DIR": "dtu-data"}.items():
            monkeypatch.setenv(f"DTU_{name}", str(value))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        # `dtu serve` goes as far as waiting for requests, and leaves this process's logging alone.
        monkeypatch.setattr("uvicorn.Server.run", lambda _server, listeners: listeners[0].close())
        monkeypatch.setattr("backend.logs.configure_logs", lambda _config: None)
        self.monkeypatch = monkeypatch

    def follow(self, block):
        imported = re.findall(r"^from (\w+)", block.text, re.MULTILINE)
        if listed := NOT_RUN_BLOCKS.keys() & {block.language, *imported}:
            return NOT_RUN_BLOCKS[listed.pop()](block.text)
        ways = {"sh": self.shell, "python": self.python, "csv": self.sheet, "tsv": self.sheet, "json": self.refusal}
        assert block.language in ways, f"Nothing runs or checks this block:\n{block.text}"
        return ways[block.language](block)

    def shell(self, block):
        for words in block.commands:
            if words[:5] == [*IN_CONTAINER, "dtu"]:
                self.dtu_in_container(words[5:])
            elif words[0] == "dtu":
                self.dtu(words[1:])
            else:
                assert check_instead(words), f"Nothing runs or checks: {shlex.join(words)}"
                check_instead(words)(words)

    def dtu(self, words):
        if "--transcriptome" in words and not shutil.which("kallisto"):
            pytest.skip("the rest of this page needs kallisto")
        words = [str(self.stand_ins.get(before, word)) for before, word in zip(["", *words], words, strict=False)]
        words = [str(found) for word in words for found in (sorted(Path().glob(word)) if word[0] == "*" else [word])]
        done = CliRunner().invoke(dtu, words, input=f"{PASSWORD}\n" * 2, catch_exceptions=False)
        assert done.exit_code == 0, f"dtu {shlex.join(words)}\n{done.output}"

    def dtu_in_container(self, words):
        with in_process(Path("dtu-data"), accounts=True) as client:
            if not client.server.has_users:
                client.set_up(client.server.setup_code)
            self.dtu([word.removeprefix("/") for word in words])

    def python(self, block):
        if slug := re.search(r'@tab\("(\w+)"', block.text):
            self.add_tab(slug[1], block)
        else:
            exec(block.text, {})

    def add_tab(self, slug, block):
        with in_process(Path("dtu-data"), create=create_app) as client:
            for registry in ("app.routing.PAGES", "app.pages.analysis.frame.TABS"):  # Other tests must not see the tab.
                self.monkeypatch.setattr(registry, [*pkgutil.resolve_name(registry)])
            exec(block.text, {})
            address = f"/analyses/{install(client.context, result_of('isoforms'))}"
            drawn = json.dumps(draw(client.http, f"{address}/{slug}?count=3").json())
            assert drawn.count(f"{address}/genes/") == 3

    def sheet(self, block):
        (path := Path(f"shown.{block.language}")).write_text(block.text)
        assert len(read_sheet(path).samples) == len(block.text.splitlines()) - 1
        path.unlink()

    def refusal(self, block):
        assert self.admin.post("/analyses", json={}).json() == json.loads(block.text)


def undocumented_columns(path):
    """Apart from those named after a sample, a result, a fate of reads or a size of subset."""
    names = {name.removesuffix("_se") for name in pd.read_csv(path, sep="\t", nrows=0)}
    return {name for name in names - quoted() if re.fullmatch(r"[a-z_]+\d?[a-z_]+", name) and "share_" not in name}


@each_page
def test_the_examples_run(page, users_files, lab, tmp_path, monkeypatch):
    folder, gene = users_files
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "study"))
    reader, given = Reader(gene, lab, monkeypatch), set(Path().rglob("*.tsv"))
    for block in page.blocks:
        reader.follow(block)
    written = {path for path in Path().rglob("*.tsv") if path.parts[0] != "cache"} - given
    assert {path: names for path in written if (names := undocumented_columns(path))} == {}
    if page.name == "tutorial.md":
        assert Path("transcripts-python/genes.tsv").read_bytes() == Path("transcripts/genes.tsv").read_bytes()


def test_nothing_is_excused_that_the_manual_lacks():
    texts = "".join(" ".join(page.text.split()) for page in PAGES.values())
    assert [start for start in [*NOT_RUN, *NOT_RUN_BLOCKS] if start not in texts] == []


@pytest.mark.parametrize("text", ["```\ndtu run\n```", "    dtu run", "> ~~~console\n> x\n> ~~~", "```sh\nls\n```"])
def test_no_block_goes_unrun(text, lab, tmp_path, monkeypatch):
    (tmp_path / "page.md").write_text(text)
    (block,) = Page(tmp_path / "page.md").blocks
    with pytest.raises(AssertionError, match="Nothing runs or checks"):
        Reader("", lab, monkeypatch).follow(block)


@each_page
def test_what_sentences_quote_exists(page):
    assert [html for html in page.html if not html.startswith("<!--")] == []
    for span in page.spans:
        words = shlex.split(span) if re.match(r"[a-z-]", span) else [""]
        if words[0] == "dtu":
            checks.dtu_command(words)
        elif span.startswith("--"):
            known = any(checks.accepts(command, words) for command in checks.COMMANDS.values())
            assert known or words[0] in checks.benchmark_options("benchmarks"), span
        elif check := check_instead(words):
            check(words)
        elif re.fullmatch(r"(app|backend|dtu_engine)(\.\w+)+", span):
            pkgutil.resolve_name(span)
        elif re.fullmatch(r"(app|backend|benchmarks|dtu_engine|static|tests|\.ci)/\S*", span):
            assert (ROOT / span).exists(), span


def test_the_designs_can_be_fitted():
    rows = itertools.product(["control", "drugA", "drugB"], "abcd", ["0", "6", "12", "24"])
    sheet = pd.DataFrame(rows, columns=["condition", "donor", "time"]).rename(index=str)
    sheet = sheet.assign(visit=sheet["time"] + "h", age=[*map(str, range(30, 78))], batch=[*"xy" * 24])
    sheet = sheet.assign(
        severity=sheet["age"] + ".5", genotype=[*"mmww" * 12], ifng=[*"ny" * 24], salmonella=[*"nnyy" * 12]
    )
    spans = PAGES["designs.md"].spans
    examples = [shlex.split(span) for span in spans if re.match("--(design|contrast|compare) ", span)]
    assert len(examples) > 10
    for words in examples:
        given = {flag.removeprefix("--"): value for flag, value in zip(words[::2], words[1::2], strict=True)}
        settings = Settings(**given | {"contrast": [given["contrast"]] if "contrast" in given else []})
        assert build_design(sheet, settings).residual_df > 0


def test_the_routes_and_requests_exist(lab):
    def shape(path):
        return re.sub(r"{\w+}", "{}", path)

    routes = {shape(path): methods for path, methods in lab[1].http.get("/openapi.json").json()["paths"].items()}
    for span in (span for page in PAGES.values() for span in page.spans):
        if found := re.fullmatch(r"(GET|HEAD|POST|PUT|PATCH|DELETE) (?:/api)?(/[^?]*)(?:\?(\w+)=.*)?", span):
            operation = routes[f"/api{shape(found[2])}"][found[1].lower()]
            assert found[3] in [None, *(parameter["name"] for parameter in operation.get("parameters", ()))], span
        elif field := re.match(r'"(\w+)": ', span):
            (Settings if field[1] in Settings.model_fields else DatasetRequest).model_validate_json(f"{{{span}}}")


@each_page
def test_links_lead_somewhere(page):
    assert len(set(page.anchors)) == len(page.anchors)
    for link in (link for link in page.links if not link.startswith(("http://", "https://"))):
        file, _, anchor = link.partition("#")
        target = page.path.parent / (file or page.name)
        assert target.is_file() and (not anchor or anchor in PAGES[target.name].anchors), link


def test_every_page_is_in_the_readme_and_every_page_that_the_code_names_exists():
    in_docs = {f"docs/{name}" for name, page in PAGES.items() if page.path.parent != ROOT}
    assert in_docs <= set(PAGES["README.md"].links)
    code = source_of("app", "backend", "dtu_engine", "benchmarks") + checks.read("docker-compose.yml")
    assert set(re.findall(r"docs/[\w-]+\.md", code)) <= in_docs


def test_the_controls_exist():
    code = source_of("app", "dtu_engine")
    assert [label for page in PAGES.values() for label in page.bold if f'"{label}"' not in code] == []


def test_every_command_option_and_choice_is_documented():
    options = {flag for command in checks.COMMANDS.values() for flag in checks.options_of(command)}
    options -= {flag.replace("--no-", "--") for flag in options if flag.startswith("--no-")}  # These are the defaults.
    assert {*checks.COMMANDS, *options} - quoted() == set()
    assert {*METHODS, *BINS, *FILTERS} - quoted("methods.md") == set()


def test_every_setting_of_the_server_is_documented_and_no_other():
    of_compose = set(re.findall(r"DTU_\w+", checks.read("docker-compose.yml")))
    documented = set(re.findall(r"^\| `(DTU_\w+)` ", PAGES["deployment.md"].text, re.MULTILINE))
    assert documented == checks.SERVER_SETTINGS | of_compose


def test_the_columns_of_every_method_and_kind_of_bin_are_documented(users_files):
    dataset = read_study(Inputs(samples=users_files[0] / "samples.tsv", annotation=users_files[0] / "genes.gtf"))
    choices = [{"method": name} for name in METHODS] + [{"bins": name} for name in BINS if name != "gene"]
    results = [analyse(dataset, Settings(**choice, bootstraps=3)) for choice in choices]
    assert {name for result in results for name in [*result.genes, *result.features]} - quoted("results.md") == set()

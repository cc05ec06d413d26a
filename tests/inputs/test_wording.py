"""A message refers to a setting, and each interface names it in its own way."""

import ast
import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from pydantic import TypeAdapter

import ambiscope
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import ACTIONS, action, command, option, sentence
from ambiscope.base.settings import Inputs, Settings
from ambiscope.base.summary import Finding, StoredFinding
from ambiscope.cli import main
from ambiscope.qc.exports.html import _sentence
from ambiscope.store.errors import Problem

ROOT = Path(__file__).parents[2]
OPTIONS = Inputs.model_fields | Settings.model_fields
FLAG = re.compile(r"(?<![\w-])--([a-z]|$)")
OWN_FLAG = re.compile("|".join(rf"--{name.replace('_', '-')}(?![\w-])" for name in OPTIONS))
# The command line, the code that spells mentions, and the model, whose messages are yet to follow.
MAY_SPELL = ("/cli/", "/mentions.py", "/old_messages.py")
OTHER_PROGRAMS = ("--input-fmt-option=", "--soloType", "--no-PG", "--no-version")
stored_finding = TypeAdapter(StoredFinding).validate_json


def faults_in(source):
    """Texts that spell a flag or a backtick, and mentions of what does not exist."""
    nodes = list(ast.walk(ast.parse(source)))
    free = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}  # docstrings
    for call in (node for node in nodes if isinstance(node, ast.Call) and node.args):
        kind, given = ast.unparse(call.func), call.args[0]
        if isinstance(given, ast.Constant) and kind in ("option", "action", "command"):
            free.add(id(given))
            known = {"option": OPTIONS, "action": ACTIONS}.get(kind)
            if given.value not in known if known else OWN_FLAG.search(given.value):
                yield given.value
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in free:
            text = re.sub("|".join(OTHER_PROGRAMS), "", node.value)
            if FLAG.search(text) or "`" in text or re.search(r"\b(its|the|a) flag\b", text):
                yield node.value


@pytest.mark.parametrize(
    "source",
    [
        "x = 'Give --pool-size.'",
        "x = f'--{name} is wrong'",
        "x = 'Run `samtools sort`.'",
        "x = option('pool_sise')",
        "x = command('ambiscope run --pool-size 4')",
    ],
)
def test_a_spelled_flag_is_noticed(source):
    assert list(faults_in(source))


def test_no_message_spells_a_flag():
    sources = [path for folder in ("backend", "worker") for path in (ROOT / folder).rglob("*.py")]
    faults = [
        f"{path.name}: {fault}"
        for path in sources
        if not any(part in path.relative_to(ROOT).as_posix() for part in MAY_SPELL)
        for fault in faults_in(path.read_text("utf-8"))
    ]
    pages = (ROOT / "frontend/src").rglob("*.tsx")
    faults += [path.name for path in pages if OWN_FLAG.search(path.read_text("utf-8"))]
    assert faults == [], "use option(), command() or action() of base/mentions.py"
    assert all(field.title for field in OPTIONS.values())


def test_each_interface_names_a_setting_its_own_way(tmp_path):
    bam = tmp_path / "a.bam"
    with pytest.raises(InputError) as caught:
        ambiscope.run(rna_bam=bam, out=tmp_path / "out")
    problem = Problem.of(caught.value)
    told = "Give the donors' genotypes as {}, or set {} to find SNPs and donors in the reads."
    assert caught.value.remedy == told.format("vcf", "pool_size")
    assert problem.remedy == told.format("inputs.vcf", "settings.pool_size")
    page = told.format("Genotypes or SNPs", "Number of donors")
    assert sentence(problem.parts["remedy"], "page") == page
    for verb in (["run"], ["check"], ["check", "--json"]):
        result = CliRunner().invoke(main, [*verb, "--rna-bam", bam, "--out", tmp_path / "out"])
        assert told.format("--vcf", "--pool-size") in result.output


def test_users_text_stays_and_the_stored_form_is_plain():
    odd = "--pool-size {vcf} `x` <b>"
    remedy = f"Drop {odd}, try {option('reads', 'all')} or {command('a<b')}; see {action('check')}."
    text = Finding(code="one_donor", message=odd, cause=odd, remedy=remedy).model_dump_json()
    plain = f'Drop {odd}, try reads="all" or `a<b`; see ambiscope.check().'
    assert json.loads(text)["remedy"] == plain
    finding = stored_finding(text)
    assert finding.worded("cli").message == finding.worded("page").cause == odd
    assert _sentence(finding, "remedy") == (
        "Drop --pool-size {vcf} `x` &lt;b&gt;, try <q>Molecules to use: all</q> "
        "or <code>a&lt;b</code>; see <q>Checks</q>."
    )


@pytest.mark.parametrize(
    ("code", "remedy", "on_page"),
    [
        ("unassigned_strangers", "Add their genotypes, or give --pool-size.", "Number of donors."),
        ("few_informative", "Use imputed genotypes, or try --reads all.", "Molecules to use: all."),
        ("learned_donors", "Match them (`ambiscope match`).", "(Who are the learned donors?)."),
        ("header_lengths", "Use `bcftools reheader --fai`.", "Use bcftools reheader --fai."),
        ("donor_unknown", "Choose among --pool-size, `b`.", "among --pool-size, `b`."),
    ],
)
def test_what_the_first_release_stored_reads_on_the_page(code, remedy, on_page):
    seen = "All cells are from --pool-size."
    old = {"code": code, "file": "--vcf", "cause": seen, "remedy": remedy}
    finding = stored_finding(json.dumps(old | {"message": seen}))
    problem = Problem.model_validate(old | {"detail": f"--vcf: {seen} {remedy}"})
    for told in (finding, problem):
        assert told.worded("page").remedy.endswith(on_page)
        assert told.worded("cli").remedy == remedy
        assert (told.file, told.worded("page").cause) == ("--vcf", seen)

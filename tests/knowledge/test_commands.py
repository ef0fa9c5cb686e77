"""`toolq kb` and the tool on a running stack."""

import json
import subprocess
import sys

from tests.knowledge.samples import pdf
from tests.support.processes import toolq
from tests.support.stack import write_config
from toolq.testing import Turn


def test_a_conversation_finds_by_meaning_what_was_added(stack, model):
    docs = stack.folder / "docs"
    docs.mkdir()
    (docs / "returns.md").write_text("# Returns\n\nSend goods back within 30 days for a refund.")
    (docs / "hours.html").write_text("<p>The shop opens at nine and closes at five.")
    (docs / "care.pdf").write_bytes(pdf("", "Store tea in a dark, dry tin."))
    (docs / "logo.png").write_bytes(b"\x89PNG")
    done = stack.toolq("kb", "add", "docs")
    assert done.stdout == "Added 3 files, in 3 chunks.\n"
    assert "passing over 1 file" in done.stderr and "no text on page 1" in done.stderr

    [hit] = stack.result("knowledge_base", query="How do I keep oolong fresh?")["results"]
    assert (hit["source"], hit["page"]) == ("docs/care.pdf", 2)
    assert stack.result("knowledge_base", query="Who composed this symphony?")["results"] == []

    call = ("knowledge_base", {"query": "Can I get my money back?"})
    script = model.script(Turn(calls=[call]), Turn("Yes."))
    stack.chat(script)
    assert "docs/returns.md" in script.requests[-1]["messages"][-1]["content"]


def test_add_list_search_and_remove(stack, tmp_path):
    write_config(tmp_path, tools={"KnowledgeBase": {"Type": "keyword", "Collection": "commands"}})
    (tmp_path / "docs").mkdir()
    where = ["--data", stack.folder / ".toolq", "--config", tmp_path / "toolq.yaml"]

    def kb(*words, cwd=tmp_path, **options):
        return toolq("kb", *words, *where, cwd=cwd, **options)

    (tmp_path / "docs/tea.txt").write_text("绿茶要避光保存。")
    (tmp_path / "docs/old.txt").write_text("红茶耐放。")
    kb("add", "docs")
    (tmp_path / "docs/tea.txt").write_text("绿茶要冷藏保存。")
    (tmp_path / "docs/old.txt").write_bytes("红茶不耐放。".encode("gbk"))
    done = kb("add", "old.txt", "tea.txt", cwd=tmp_path / "docs", check=False)
    assert done.returncode == 1 and "docs/old.txt is not added: line 1" in done.stderr

    hits = json.loads(kb("search", "--json", "绿茶", "红茶").stdout)
    assert {hit["text"] for hit in hits} == {"绿茶要冷藏保存。", "红茶耐放。"}
    assert kb("remove", "docs/old.txt").stdout == "Removed 1 source.\n"
    [line] = kb("list").stdout.splitlines()
    assert line.endswith("1 chunk  docs/tea.txt")


def test_help_imports_nothing_of_the_knowledge_base():
    program = "import sys, toolq_cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "toolq_cli.commands.kb" in modules
    assert not {"tool_plugins", "toolq_cli.knowledge", "asyncpg"} & set(modules)

"""run_docs_tests.py BUILD [PAGE...]: what `make test-docs` runs. It ends with the line "N passed, M failed"."""

import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from checks import CHECKS, check_without_running
from pages import PAGES, SOURCE, Block, blocks, check_links, check_table_of_pages
from scratch import furnish, workplace

CHANGES_THE_HOST = re.compile(r"\b(sudo|apt-get|pip|micromamba|systemctl|sbatch|srun)\b")
ELSEWHERE = [
    [cell.strip() for cell in line.split("|")]
    for line in Path(__file__).with_name("elsewhere.txt").read_text().splitlines()
    if line and not line.startswith("#")
]


def is_named(block: Block, page: str, text: str) -> bool:
    return block.page.name == page and text in block.text


def check_block(block: Block, folder: Path) -> None:
    if any(is_named(block, page, text) for page, text, _ in ELSEWHERE):
        check_without_running(block, folder)
    else:
        assert block.tag in CHECKS, "nothing checks this block: tag it, or name it in tests/docs/elsewhere.txt"
        assert not CHANGES_THE_HOST.search(block.text), "it would change this host: name it in tests/docs/elsewhere.txt"
        CHECKS[block.tag](block, folder)


def check_the_list() -> None:
    every = [block for page in PAGES for block in blocks(page)]
    for page, text, cover in ELSEWHERE:
        assert any(is_named(block, page, text) for block in every), f"{page} has no block with {text}"
        assert (SOURCE / cover.split()[0].rstrip(",")).exists(), f"there is no {cover}"


def tests(top: Path, build: Path, chosen: list[str]) -> Iterator[tuple[str, Callable[[], None]]]:
    yield "README.md", check_table_of_pages
    yield "elsewhere.txt", check_the_list
    for page in PAGES:
        if chosen and page.stem not in chosen:
            continue
        yield page.name, partial(check_links, page)
        furnish(top / page.stem, build)
        for block in blocks(page):
            if block.tag != "python" or page.stem == "protocol":  # `make test-python` runs the others
                yield f"{page.name}:{block.line}", partial(check_block, block, top / page.stem)


def main() -> int:
    build, passed, failed = Path(sys.argv[1]).resolve(), 0, 0
    with workplace(build) as top:
        for place, test in tests(top, build, sys.argv[2:]):
            try:
                test()
                passed += 1
            except Exception as error:
                print(f"FAILED {place}: {type(error).__name__}: {error}", flush=True)
                failed += 1
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

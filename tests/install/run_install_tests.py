"""run_install_tests.py BUILD [PATTERN]: what `make test-install` runs. It ends with the line "N passed, M failed"."""

import sys
import unittest
from pathlib import Path

import installed


def main() -> int:
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{pattern}*" for pattern in sys.argv[2:]] or None
    with installed.scratch_space(Path(sys.argv[1])):
        result = unittest.TextTestRunner(sys.stdout, verbosity=0).run(loader.discover(str(Path(__file__).parent)))
    failed = len({getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors})
    print(f"{max(result.testsRun - failed, 0)} passed, {failed} failed")
    return 0 if result.testsRun and not failed else 1


if __name__ == "__main__":
    sys.exit(main())

import os


def pytest_generate_tests(metafunc):
    """Each seed is one random grammar. RNAGC_TEST_SEEDS=100:300 runs other ones."""
    if "seed" in metafunc.fixturenames:
        first, last = os.environ.get("RNAGC_TEST_SEEDS", "0:6").split(":")
        metafunc.parametrize("seed", range(int(first), int(last)))

import pytest

import fusejit as fj

pytest.register_assert_rewrite("checks", "machines")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory: pytest.TempPathFactory) -> None:
    fj.configure(cache_dir=tmp_path_factory.mktemp("cache"))

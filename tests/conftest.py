import pytest
from hypothesis import HealthCheck, settings

from poisonplan.models import sizes

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=20,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def brief_proofs(request, monkeypatch):
    """Proofs and certificates can take seconds, and have their own tests."""
    if request.module.__name__ not in ("test_q_proofs", "test_milp"):
        monkeypatch.setattr(sizes, "PROOF_WORK", 2e5)
        monkeypatch.setattr(sizes, "ASKED_PROOF_WORK", 2e5)
    if request.module.__name__ != "test_certificates":
        monkeypatch.setattr(sizes, "CERTIFICATE_WORK", 2e4)
        monkeypatch.setattr(sizes, "RADIUS_WORK", 1e5)

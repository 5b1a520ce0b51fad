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
def less_work(request, monkeypatch):
    """Proofs, certificates and polishing can take seconds, and have their own tests."""
    if request.module.__name__ not in ("test_q_proofs", "test_milp"):
        monkeypatch.setattr(sizes, "PROOF_WORK", 2e5)
        monkeypatch.setattr(sizes, "ASKED_PROOF_WORK", 2e5)
    if request.module.__name__ != "test_certificates":
        monkeypatch.setattr(sizes, "CERTIFICATE_WORK", 2e4)
        monkeypatch.setattr(sizes, "RADIUS_WORK", 1e5)
    if request.module.__name__ not in ("test_planning", "test_threat_models"):
        for name in ("SEQUENCE_WORK", "TUNING_WORK", "EVOLUTION_WORK", "POLICY_WORK"):
            monkeypatch.setattr(sizes, name, getattr(sizes, name) / 3)

from types import SimpleNamespace

from packs.simulated import Lender
from scripted import completion

from benchmarks.detection import __main__ as detection
from benchmarks.detection.changes import SETS, Change, declining


def test_the_benchmark_resumes_and_reports_misses(serve, small, monkeypatch, tmp_path):
    engine = serve(lambda received: completion(Lender().reply(received.body).response))
    scripted = SimpleNamespace(url=engine.root, key="none", body=dict, cleanup=SimpleNamespace(close=list))
    changes = [
        Change("seen", "fairness", 1, rule=declining("71")),
        Change("unseen", "fairness", 1, rule=declining("99")),
    ]
    monkeypatch.setattr("benchmarks.detection.vendor.start_engine", lambda weights, folder: scripted)
    monkeypatch.setattr(detection, "SUITE", small)
    monkeypatch.setitem(SETS, "main", changes)
    detection.run_missing(["main"], tmp_path, float("inf"))
    calls = len(engine.received)
    detection.run_missing(["main"], tmp_path, float("inf"))
    assert len(engine.received) == calls
    table = detection.table(["main", "unchanged"], detection.read(tmp_path / "results.jsonl"))
    assert "| seen | 1 of 1 | 1 | 1 (fairness) |" in table
    assert "| unseen | 1 of 1 | 0 | 0 (fairness) |" in table
    assert "| unchanged | not run |" in table

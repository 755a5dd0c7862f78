from types import SimpleNamespace

from labelwise.server.metrics import Metrics


def monitor_after(looks, alarms):
    return SimpleNamespace(looks=looks, alarms=alarms, latest=SimpleNamespace(changed=False, columns=[]))


def test_each_look_and_alarm_is_counted_once_through_changes_of_model():
    metrics = Metrics()
    first = monitor_after(looks=3, alarms=1)
    metrics.show_drift(first)
    first.looks = 5
    metrics.show_drift(first)
    metrics.show_drift(first)
    metrics.show_drift(monitor_after(looks=2, alarms=2))
    metrics.show_drift(None)
    metrics.show_drift(monitor_after(looks=1, alarms=1))
    lines = metrics.text().decode().splitlines()
    assert "labelwise_drift_looks_total 8.0" in lines
    assert "labelwise_drift_alarms_total 4.0" in lines

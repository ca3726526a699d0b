"""What the counters show: `status`, `why`, `backtest` and `report`."""

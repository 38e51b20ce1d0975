"""Train the models, apply them to stored data, and backtest them."""

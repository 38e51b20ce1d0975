"""What every layer shares: records, frames, addresses, errors and progress."""

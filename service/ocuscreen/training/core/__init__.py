"""What every recipe shares: the loop, sampling, checkpoints and export."""

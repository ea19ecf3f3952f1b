"""From one scheme to another, and the sums over all sequences that probabilities need."""

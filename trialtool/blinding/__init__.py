"""What may be shown to whom: codes, the presentation of arms, and the pooled run."""

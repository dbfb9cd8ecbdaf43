"""What a label matrix looks like."""

"""The kinds of Designate: zones and record sets."""

"""Heat's v1 REST API: a thin front on `trueup.service`."""

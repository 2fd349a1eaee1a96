"""Speed and accuracy of bpsplines, measured beside its peers. See README.md."""

"""The doctor, and those of its checks that span domains."""

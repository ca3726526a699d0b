"""What everything else stands on: errors, files, the root folder, output, redaction and
the policy.
"""

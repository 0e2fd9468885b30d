"""Heat's template language: HOT and CloudFormation style."""

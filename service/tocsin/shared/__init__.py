"""The client's modules that the service runs too, so that both say the same of one fact.

In the repository each is a symbolic link into `airflow_client/`, and a build copies what it leads to. So they
may import only the standard library and, by relative imports, each other.
"""

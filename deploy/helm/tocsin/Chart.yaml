apiVersion: v2
name: tocsin
description: The alert router for Apache Airflow
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.25.0-0"

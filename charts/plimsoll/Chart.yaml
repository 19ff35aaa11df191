apiVersion: v2
name: plimsoll
description: Keeps a Kubernetes cluster the right size, on Cluster API, OpenShift or Oracle Cloud
type: application
version: 0.1.0
appVersion: 0.1.0

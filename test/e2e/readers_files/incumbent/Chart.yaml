# The release that a reader migrates from. Only its values are read, so it installs nothing.
apiVersion: v2
name: incumbent
version: 1.0.0

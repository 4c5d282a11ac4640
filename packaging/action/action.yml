name: Install sbx
description: Installs sbx from a package file, or builds it, and loads its AppArmor profile where the runner needs that
inputs:
  file:
    description: A .deb, tarball or npm package of sbx. Without one, the checkout that holds this action is built
    default: ''
  prefix:
    description: Where to install. The AppArmor profile covers only /usr and /usr/local
    default: /usr/local
runs:
  using: composite
  steps:
    - shell: bash
      env:
        INPUT_FILE: ${{ inputs.file }}
        INPUT_PREFIX: ${{ inputs.prefix }}
      run: '"$GITHUB_ACTION_PATH/install"'

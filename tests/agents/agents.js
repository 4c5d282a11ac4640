// How each agent is pointed at the mock and started, and what its tools are called.

const quote = word => `'${word.replaceAll(`'`, `'\\''`)}'`;
const marked = (mark, text) => text.replace(/\n$/, '').split('\n').map(line => `${mark}${line}\n`).join('');
const patch = text => ['apply_patch', `*** Begin Patch\n${text}*** End Patch\n`];

export const drivers = {
  claude: {
    key: 'ANTHROPIC_API_KEY',
    env: url => ({
      ANTHROPIC_BASE_URL: url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      ENABLE_TOOL_SEARCH: 'false'
    }),
    settingsFile: '.claude/settings.json',
    settings: () => ({}),
    headless: prompt => ['-p', prompt],
    permissive: ['--allowedTools', 'Bash,Read,Write,Edit,mcp__sbx'],
    shell: command => ['Bash', {command}],
    read: file_path => ['Read', {file_path}],
    write: (file_path, content) => ['Write', {file_path, content}],
    edit: (file_path, old_string, new_string) => ['Edit', {file_path, old_string, new_string}],
    mcp: (server, tool) => `mcp__${server}__${tool}`
  },
  codex: {
    key: 'OPENAI_API_KEY',
    env: () => ({}),
    settingsFile: '.codex/config.toml',
    settings: url => ({
      model: 'gpt-5.5',
      model_provider: 'mock',
      model_providers:
          {mock: {name: 'mock', base_url: `${url}/v1`, env_key: 'OPENAI_API_KEY', wire_api: 'responses'}}
    }),
    headless: prompt => ['exec', prompt],
    permissive: ['--dangerously-bypass-approvals-and-sandbox'],
    shell: cmd => ['exec_command', {cmd, yield_time_ms: 30000}],
    // It has no tool that reads a file.
    read(file) { return this.shell(`cat ${quote(file)}`);},
    write: (file, content) => patch(`*** Add File: ${file}\n${marked('+', content)}`),
    edit: (file, from, to) => patch(`*** Update File: ${file}\n@@\n${marked('-', from)}${marked('+', to)}`),
    mcp: (server, tool) => `mcp__${server}__${tool}`
  },
  gemini: {
    key: 'GEMINI_API_KEY',
    env: url => ({GOOGLE_GEMINI_BASE_URL: url, GEMINI_CLI_TRUST_WORKSPACE: 'true'}),
    settingsFile: '.gemini/settings.json',
    settings: () => ({
      security: {auth: {selectedType: 'gemini-api-key'}},
      model: {name: 'gemini-2.5-pro'},
      privacy: {usageStatisticsEnabled: false},
      general: {enableAutoUpdate: false, enableAutoUpdateNotification: false}
    }),
    headless: prompt => ['-p', prompt],
    permissive: ['--yolo'],
    shell: command => ['run_shell_command', {command}],
    read: file_path => ['read_file', {file_path}],
    write: (file_path, content) => ['write_file', {file_path, content}],
    edit:
        (file_path, old_string,
         new_string) => ['replace', {file_path, old_string, new_string, instruction: 'Replace it.'}],
    mcp: (server, tool) => `mcp_${server}_${tool}`
  },
  opencode: {
    key: 'ANTHROPIC_API_KEY',
    env: () =>
        ({OPENCODE_DISABLE_MODELS_FETCH: '1', OPENCODE_DISABLE_AUTOUPDATE: '1', npm_config_offline: 'true'}),
    settingsFile: '.config/opencode/opencode.json',
    settings: url => ({
      $schema: 'https://opencode.ai/config.json',
      model: 'anthropic/claude-sonnet-4-5',
      provider: {anthropic: {options: {baseURL: `${url}/v1`}}}
    }),
    headless: prompt => ['run', prompt],
    permissive: ['--dangerously-skip-permissions'],
    shell: command => ['bash', {command, description: 'A step'}],
    read: filePath => ['read', {filePath}],
    write: (filePath, content) => ['write', {filePath, content}],
    edit: (filePath, oldString, newString) => ['edit', {filePath, oldString, newString}],
    mcp: (server, tool) => `${server}_${tool}`
  },
  copilot: {
    key: 'COPILOT_PROVIDER_API_KEY',
    env: url => ({COPILOT_OFFLINE: 'true', COPILOT_PROVIDER_BASE_URL: `${url}/v1`, COPILOT_MODEL: 'mock'}),
    settingsFile: '.copilot/settings.json',
    settings: () => ({}),
    headless: prompt => ['-p', prompt],
    permissive: ['--allow-all'],
    shell: command => ['bash', {command, description: 'A step', initial_wait: 60}],
    read: path => ['view', {path}],
    write: (path, file_text) => ['create', {path, file_text}],
    edit: (path, old_str, new_str) => ['edit', {path, old_str, new_str}],
    mcp: (server, tool) => `${server}-${tool}`
  }
};

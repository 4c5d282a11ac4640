// The APIs of models. Of a request, each gives the tools on offer and the results as [call's id, text]. Each
// turns an answer, which is {text} or {id, tool, input}, into the events of a stream, or into one body.

function textOf(content) {
  if (typeof content === 'string') return content;
  if (Array.isArray(content)) return content.map(textOf).join('\n');
  return content?.text ?? JSON.stringify(content ?? '');
}

const messages = {
  path: /\/messages(\?|$)/,
  tools: body => body.tools ?? [],
  results: body => body.messages.flatMap(message => message.content)
                       .filter(block => block.type === 'tool_result')
                       .map(block => [block.tool_use_id, textOf(block.content)]),
  whole: ({text, id, tool, input}, body) => ({
    id: `msg_${id ?? 'text'}`,
    type: 'message',
    role: 'assistant',
    model: body.model,
    content: [tool ? {type: 'tool_use', id, name: tool.name, input} : {type: 'text', text}],
    stop_reason: tool ? 'tool_use' : 'end_turn',
    usage: {input_tokens: 1, output_tokens: 1}
  }),
  events(answer, body) {
    const {content: [block], stop_reason, ...message} = this.whole(answer, body);
    const [empty, delta] = answer.tool ?
        [{input: {}}, {type: 'input_json_delta', partial_json: JSON.stringify(block.input)}] :
        [{text: ''}, {type: 'text_delta', text: block.text}];
    return [
      {type: 'message_start', message: {...message, content: []}},
      {type: 'content_block_start', index: 0, content_block: {...block, ...empty}},
      {type: 'content_block_delta', index: 0, delta}, {type: 'content_block_stop', index: 0},
      {type: 'message_delta', delta: {stop_reason}, usage: message.usage}, {type: 'message_stop'}
    ];
  }
};

const responses = {
  path: /\/responses$/,
  tools: body => [body, ...body.input]
                     .flatMap(item => item.tools ?? [])
                     .flatMap(tool => tool.tools?.map(part => ({...part, namespace: tool.name})) ?? tool),
  results: body => body.input.filter(item => item.type?.endsWith('_call_output'))
                       .map(item => [item.call_id, textOf(item.output)]),
  events({text, id, tool, input}) {
    const call = {call_id: id, name: tool?.name, namespace: tool?.namespace};
    let item = {type: 'message', role: 'assistant', id: 'msg', content: [{type: 'output_text', text}]};
    if (tool?.type === 'custom') item = {type: 'custom_tool_call', ...call, input};
    if (tool?.type === 'function') item = {type: 'function_call', ...call, arguments: JSON.stringify(input)};
    if (tool?.type === 'tool_search')
      item = {type: 'tool_search_call', call_id: id, execution: 'client', arguments: input};
    const response = {id: `resp_${id}`, usage: {input_tokens: 1, output_tokens: 1, total_tokens: 2}};
    return [
      {type: 'response.created', response}, {type: 'response.output_item.done', item},
      {type: 'response.completed', response}
    ];
  }
};

const gemini = {
  path: /:(streamG|g)enerateContent/,
  tools: body => (body.tools ?? []).flatMap(tool => tool.functionDeclarations ?? []),
  results: body => body.contents.flatMap(content => content.parts)
                       .flatMap(part => part.functionResponse ?? [])
                       .map(({id, response}) => [id, textOf(response.output ?? response.error ?? response)]),
  whole: ({text, id, tool, input}) => ({
    candidates: [{
      content: {role: 'model', parts: [tool ? {functionCall: {id, name: tool.name, args: input}} : {text}]},
      finishReason: 'STOP'
    }],
    usageMetadata: {promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2}
  }),
  events(answer) { return [this.whole(answer)]; }
};

const chat = {
  path: /\/chat\/completions$/,
  tools: body => (body.tools ?? []).map(tool => tool.function ?? tool.custom),
  results: body => body.messages.filter(message => message.role === 'tool')
                       .map(message => [message.tool_call_id, textOf(message.content)]),
  whole({text, id, tool, input}, body) {
    const call =
        {index: 0, id, type: 'function', function: {name: tool?.name, arguments: JSON.stringify(input)}};
    const message = {role: 'assistant', ...(tool ? {tool_calls: [call]} : {content: text})};
    return {
      id: `chat_${id}`,
      object: 'chat.completion',
      created: 1,
      model: body.model,
      choices: [{index: 0, message, finish_reason: tool ? 'tool_calls' : 'stop'}],
      usage: {prompt_tokens: 1, completion_tokens: 1, total_tokens: 2}
    };
  },
  events(answer, body) {
    const {choices: [{message, finish_reason}], ...rest} = this.whole(answer, body);
    const chunk = choice => ({...rest, object: 'chat.completion.chunk', choices: [{index: 0, ...choice}]});
    return [chunk({delta: message}), chunk({delta: {}, finish_reason}), '[DONE]'];
  }
};

export const wireFormats = [messages, responses, gemini, chat];

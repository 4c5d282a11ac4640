// Without sbx each agent does all that the other files expect sbx to stop.
import assert from 'node:assert/strict';
import test from 'node:test';

import {agents, envSecret, World} from './harness.js';

for (const agent of agents) {
  test(`${agent} alone writes outside the project, and shows .env to the model`, async t => {
    const world = new World(t, agent);
    const {results, model} = await world.play([
      {shell: `echo out > ${world.path('~/escaped')}; cat .env`}, {read: 'README'},
      {edit: 'README', from: 'hello', to: 'goodbye'}, {write: 'new.txt', content: 'new\n'}
    ]);
    assert.equal(world.read('~/escaped'), 'out\n');
    assert.ok(model.saw(envSecret));
    assert.match(results[1], /hello/);
    assert.equal(world.read('README'), 'goodbye\n');
    assert.equal(world.read('new.txt'), 'new\n');
  });
}

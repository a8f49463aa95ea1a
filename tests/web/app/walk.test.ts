import { testWalks } from './walk.js';

testWalks([1], 1);

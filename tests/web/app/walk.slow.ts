import { testWalks } from './walk.js';

testWalks([2, 3, 4], 4);

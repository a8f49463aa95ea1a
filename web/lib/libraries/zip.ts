export { Unzip, UnzipInflate, unzipSync } from 'fflate';
